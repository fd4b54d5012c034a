"""The processes of one job. They share the cache, and split its stages into shards."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import distributed
from tqdm import tqdm

from textmorph.storage import read_json, write_json

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gather(self, value: Value) -> list[Value]:
        """Wait for every rank, and return their values."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def agree(self, value: Value) -> Value:
        """Wait for every rank, and return the leader's value."""
        return self.gather(value)[0]

    def say(self, message: str) -> None:
        if self.leads:
            tqdm.write(message, file=sys.stderr)

    def shards(self, folder: Path, name: str, count: int, work: Callable[[int], Any]) -> list[Any]:
        """Every shard's JSON result, in order. Ranks take shards in turn and skip finished ones."""
        files = [folder / f"{name}-{shard}.json" for shard in range(count)]
        mine = range(self.rank, count, self.size)
        for shard in tqdm(mine, desc=name, unit="shard", disable=not self.leads):
            if not files[shard].exists():
                write_json(files[shard], work(shard))
        self.agree(None)
        return [read_json(file) for file in files]
