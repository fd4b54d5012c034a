"""The Hydra entry points. Heavy imports wait until the settings have been checked."""

import sys
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from textmorph.errors import TextmorphError
from textmorph.experiment.settings import Evaluating, Training, typed

PAPER_EXPERIMENTS = ("ae", "svae", "exp1", "exp2")


def run_training(settings: Training) -> Path:
    from textmorph.experiment import jobs, team

    return team.launch(jobs.train, settings)


@hydra.main("pkg://textmorph.conf", "train", version_base="1.3")
def train_main(config: DictConfig) -> None:
    try:
        configs = [config]
        if config.name == "all":
            given = [o for o in HydraConfig.get().overrides.task if not o.startswith("experiment=")]
            configs = [
                hydra.compose("train", [*given, f"experiment={e}"]) for e in PAPER_EXPERIMENTS
            ]
        jobs = [typed(Training, each) for each in configs]
        _show([run_training(settings) for settings in jobs])
    except TextmorphError as error:
        sys.exit(f"error: {error}")


@hydra.main("pkg://textmorph.conf", "evaluate", version_base="1.3")
def evaluate_main(config: DictConfig) -> None:
    try:
        settings = typed(Evaluating, config)
        from textmorph.experiment import jobs, team

        _show([team.launch(jobs.evaluate, settings)])
    except TextmorphError as error:
        sys.exit(f"error: {error}")


def _show(runs: list[Path]) -> None:
    from textmorph.reporting.terminal import print_runs

    print_runs(runs)
