"""Starting a job's processes, or joining those that torchrun or SLURM started."""

import atexit
import logging
import os
import signal
import sys
import tempfile
import uuid
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from torch import distributed
from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.launcher.api import LaunchConfig, elastic_launch

from textmorph.errors import TextmorphError
from textmorph.experiment.settings import Job, Trainer, as_typed
from textmorph.experiment.team import Team
from textmorph.hardware import choose_device

Value = TypeVar("Value")
Settings = TypeVar("Settings", bound=Job)

# Ranks wait for one another through data stages that can take hours.
_PATIENCE = timedelta(days=2)


def launch(job: Callable[[Settings, Team], Value], settings: Settings) -> Value:
    """Run the job on every device. Ranks are handed the settings, never the command line."""
    trainer = settings.trainer
    if "LOCAL_RANK" in os.environ or is_slurm_task():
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
    return _spawn(job, settings, processes)


def _spawn(job: Callable[[Settings, Team], Value], settings: Settings, processes: int) -> Value:
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    try:
        with tempfile.TemporaryDirectory() as logs:
            config = LaunchConfig(
                min_nodes=1,
                max_nodes=1,
                nproc_per_node=processes,
                logs_specs=DefaultLogsSpecs(logs),
                run_id=uuid.uuid4().hex,
                rdzv_backend="c10d",
                rdzv_endpoint="127.0.0.1:0",
                local_addr="127.0.0.1",
                max_restarts=0,
            )
            return elastic_launch(config, _join)(job, settings)[0]
    except SignalException as error:
        sys.exit(128 + error.sigval)  # a sweep must not take this for one failed trial
    except ChildFailedError as error:
        raise TextmorphError(_cause(error)) from error
    finally:
        for number, handler in handlers.items():  # the launcher leaves its own behind
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


def _cause(error: ChildFailedError) -> str:
    """One rank's fault makes the others fail too, with errors that explain nothing."""
    for failure in error.failures.values():
        message: Any = failure.message
        if isinstance(message, dict) and message["message"].startswith("TextmorphError: "):
            return message["message"].removeprefix("TextmorphError: ")
    rank, failure = error.get_first_failure()
    message = failure.message
    cause = message["extraInfo"]["py_callstack"] if isinstance(message, dict) else message
    return f"Rank {rank} failed: {cause}"


def is_slurm_task() -> bool:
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
            GROUP_RANK=str(slurm.node_rank()),
            LOCAL_WORLD_SIZE=str(slurm.world_size() // int(os.environ["SLURM_NNODES"])),
        )
    device = _device(settings.trainer)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():  # the jobs of one command share their group
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
        atexit.register(_leave)
        if not {"OMP_NUM_THREADS", "SLURM_NTASKS"} & os.environ.keys():
            torch.set_num_threads(torch.get_num_threads() // processes_per_node() or 1)
    team = Team(device, distributed.get_rank(), distributed.get_world_size())
    first, *others = team.gather(as_typed(settings))
    if differing := sorted({key for other in others for key in first if other[key] != first[key]}):
        raise TextmorphError(
            f"The ranks differ in {', '.join(differing)}. Give every node the same settings."
        )
    return job(settings, team)


def processes_per_node() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
