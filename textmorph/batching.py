"""Cutting work into batches that fit in memory and hold little padding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor

Item = TypeVar("Item")


def runs(items: Iterable[Item], size: Callable[[Item], int], budget: int) -> Iterator[list[Item]]:
    """The items in order, cut into runs within the budget. A larger item is a run by itself."""
    run: list[Item] = []
    used = 0
    for item in items:
        used += size(item)
        if run and used > budget:
            yield run
            run, used = [], size(item)
        run.append(item)
    if run:
        yield run


def similar_lengths(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Batches of indices, each within `max_tokens` once padded and with little of it padding."""
    batch: list[int] = []
    padding = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        padding += width - lengths[index] if batch else 0
        if batch and ((len(batch) + 1) * width > max_tokens or padding > max_tokens // 16):
            yield batch
            batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch


def padded(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows])


def token_budget(device: torch.device) -> int:
    """A CPU is quickest while a batch fits its cache; a GPU wants far more at once."""
    return 512 if device.type == "cpu" else 32768
