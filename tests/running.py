"""Running jobs from tests: in this process, in cheap child processes, or as real commands."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from tiny import ROOT, settings_for

SMALL = ["model.embedding_size=16", "model.hidden_size=16", "model.steps=4"]
SVAE = ["experiment=svae", *SMALL]

# Children fork from one server that has paid for the imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "textmorph.experiment.jobs",
        "transformers.models.gpt2.modeling_gpt2",
        "transformers.models.roberta.modeling_roberta",
    ]
)


def train(*arguments, program="train.py"):
    from textmorph.experiment.main import evaluate_main, train_main

    with patch.object(sys, "argv", [program, *map(str, arguments)]):
        (evaluate_main if program == "evaluate.py" else train_main)()


def evaluate(*arguments):
    train(*arguments, program="evaluate.py")


def pipeline_of(settings, team=None):
    import torch

    from textmorph.experiment.cache import Cache
    from textmorph.experiment.instruments import Instruments
    from textmorph.experiment.pipeline import Pipeline
    from textmorph.experiment.team import Team

    team = team or Team(torch.device("cpu"))
    cache = Cache(Path(settings.cache_dir), team)
    return Pipeline(settings, cache, Instruments(settings, team.device))


def trained(overrides, team=None):
    settings = settings_for(overrides)
    return pipeline_of(settings, team).trained(settings.model, settings.seed, lambda record: None)


def model_options(experiment, models):
    """What makes each kind of model tiny."""
    own = {"ae": SMALL, "svae": SMALL, "detector": [f"model.base={models / 'roberta'}"]}
    return [f"experiment={experiment}", *own.get(experiment, []), "model.batch_size=4"]


def weights(folder):
    from safetensors.torch import load_file

    found = {k: v for file in folder.rglob("*.safetensors") for k, v in load_file(file).items()}
    assert found
    return found


def timeless(history):
    return [{k: v for k, v in record.items() if "per_second" not in k} for record in history]


def results(output_dir):
    """The records of the finished runs, oldest first."""
    files = sorted(Path(output_dir).glob("*/results.json"), key=lambda f: f.stat().st_mtime_ns)
    return [json.loads(file.read_text()) | {"folder": file.parent} for file in files]


def in_children(function, *arguments, environments=({},)):
    """Call `function` in a process for each environment, all at once. Returns their exit codes."""
    import torch

    children = [
        _PROCESSES.Process(
            target=_child, args=(function, arguments, os.environ | own, torch.get_num_threads())
        )
        for own in environments
    ]
    try:
        for child in children:
            child.start()
        for child in children:
            child.join(timeout=300)
        return [child.exitcode for child in children]
    finally:
        for child in children:
            child.kill()


def _child(function, arguments, environment, threads):
    import torch

    os.environ.clear()
    os.environ.update(environment)
    os.environ.pop("WANDB_SERVICE", None)
    torch.set_num_threads(threads)  # sums depend on it in their last bits
    function(*arguments)


def slurm_tasks():
    """What SLURM tells two tasks on one node."""
    shared = {
        "SLURM_NTASKS": "2",
        "SLURM_NNODES": "1",
        "SLURM_NTASKS_PER_NODE": "2",
        "SLURM_NODEID": "0",
        "SLURM_JOB_NAME": "textmorph",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }
    return [shared | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def commands(*command_lines):
    """Run them at once from the repository's root, and return what each printed."""
    processes = [
        subprocess.Popen(
            [sys.executable, *map(str, line)],
            cwd=ROOT,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for line in command_lines
    ]
    try:
        printed = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.terminate()
    assert [process.returncode for process in processes] == [0] * len(processes)
    return printed
