"""The processes of one job. torchrun, SLURM or `launch` starts them; they share the cache."""

import os
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from torch import distributed
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.launcher.api import LaunchConfig, elastic_launch
from tqdm import tqdm

from textmorph.errors import TextmorphError
from textmorph.experiment.settings import Job, Trainer
from textmorph.hardware import choose_device
from textmorph.storage import read_json, write_json

Value = TypeVar("Value")
Settings = TypeVar("Settings", bound=Job)

# Ranks wait for one another through data stages that can take hours.
_PATIENCE = timedelta(days=2)


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def agree(self, value: Value) -> Value:
        """Wait for every rank, and return the leader's value."""
        if self.size == 1:
            return value
        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values[0]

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


def launch(job: Callable[[Settings, Team], Value], settings: Settings) -> Value:
    """Run the job on every device. Ranks are handed the settings, never the command line."""
    trainer = settings.trainer
    if "LOCAL_RANK" in os.environ or _is_slurm_task():
        return _join(job, settings)
    if trainer.num_nodes > 1:
        raise TextmorphError("trainer.num_nodes is above 1: start each node with torchrun.")
    device = _device(trainer)
    processes = trainer.devices
    if device.type == "cuda" and processes == -1:
        processes = torch.cuda.device_count()
    if device.type == "cuda" and processes > torch.cuda.device_count():
        raise TextmorphError(
            f"trainer.devices is {processes}; this machine has {torch.cuda.device_count()} GPUs."
        )
    if processes <= 1:
        return job(settings, Team(device))
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=processes,
        run_id=uuid.uuid4().hex,
        rdzv_backend="c10d",
        rdzv_endpoint="127.0.0.1:0",
        local_addr="127.0.0.1",
        max_restarts=0,
    )
    try:
        return elastic_launch(config, _join)(job, settings)[0]
    except ChildFailedError as error:
        message: Any = error.get_first_failure()[1].message
        cause = message["message"] if isinstance(message, dict) else message
        raise TextmorphError(f"A process failed: {cause}") from error


def _is_slurm_task() -> bool:
    return SLURMEnvironment.detect() and int(os.environ["SLURM_NTASKS"]) > 1


def _device(trainer: Trainer) -> torch.device:
    return choose_device("cuda" if trainer.accelerator == "gpu" else trainer.accelerator)


def _join(job: Callable[[Settings, Team], Value], settings: Settings) -> Value:
    if "LOCAL_RANK" not in os.environ:
        slurm = SLURMEnvironment()
        os.environ.update(
            MASTER_ADDR=slurm.main_address,
            MASTER_PORT=str(slurm.main_port),
            RANK=str(slurm.global_rank()),
            LOCAL_RANK=str(slurm.local_rank()),
            WORLD_SIZE=str(slurm.world_size()),
        )
    device = _device(settings.trainer)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():  # the jobs of one command share their group
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
    return job(settings, Team(device, distributed.get_rank(), distributed.get_world_size()))
