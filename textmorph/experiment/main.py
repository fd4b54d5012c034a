"""The Hydra entry points. Heavy imports wait until the settings have been checked."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from hydra import compose, version
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from textmorph.errors import TextmorphError
from textmorph.experiment.overrides import grid, has_launcher, one_job_each
from textmorph.experiment.settings import Evaluating, Training, typed
from textmorph.reporting.runs import read_run

Grid = list[list[str]]  # the overrides of each point


def train_main() -> None:
    _main("train", _train)


def evaluate_main() -> None:
    _main("evaluate", _evaluate)


def run_training(settings: Training) -> Path:
    from textmorph.experiment import jobs, launching

    return launching.launch(jobs.train, settings)


def _main(name: str, task: Callable[[Grid, bool, list[str]], None]) -> None:
    """`hydra.main`, except that one task gets the whole grid: it has to rank the trials."""
    parser = get_args_parser()
    arguments = parser.parse_intermixed_args()
    is_grid = arguments.multirun
    flags = {"-cd": arguments.config_dir, "-cp": arguments.config_path}
    program = _program(name) + [part for flag in flags.items() if flag[1] for part in flag]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra would print errors before we can word them
    version.setbase("1.3")

    def run(config: DictConfig) -> None:
        with _explained():
            task(points, is_grid, program)

    with _explained():
        if arguments.config_name not in (None, name):
            raise TextmorphError(
                "Put your settings in an experiment file, and name its folder with -cd."
            )
        points = grid(arguments.overrides)
        if len(points) > 1 and not is_grid:
            raise TextmorphError("Add -m to run a grid, or write a list as name=[a,b].")
        arguments.overrides, arguments.multirun = list(points[0]), False
        _run_hydra(arguments, parser, run, "pkg://textmorph.conf", name)


def _train(points: Grid, is_grid: bool, program: list[str]) -> None:
    points = [job for point in points for job in one_job_each(point)]
    if is_grid or compose("train", points[0]).sweep.space or has_launcher(points[0]):
        from textmorph.experiment.ranking import print_ranking
        from textmorph.experiment.sweeps import Sweeper

        sweeper = Sweeper(points)
        print_ranking(sweeper.run(), sweeper.objective, program)
    else:
        jobs = [typed(Training, compose("train", point)) for point in points]
        _show([run_training(settings) for settings in jobs])


def _evaluate(points: Grid, is_grid: bool, program: list[str]) -> None:
    checked = [typed(Evaluating, compose("evaluate", point)) for point in points]
    from textmorph.experiment import jobs, launching

    for settings in checked:
        _show([launching.launch(jobs.evaluate, settings)])


def _show(runs: Sequence[Path]) -> None:
    if os.environ.get("RANK", "0") != "0":
        return
    from textmorph.reporting.report import write_report
    from textmorph.reporting.terminal import print_runs

    print_runs(runs)
    if len(runs) > 1 and all(read_run(run).record["systems"] for run in runs):
        folder = runs[0].parent / f"report-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
        folder.mkdir()
        write_report(runs, folder)
        print(f"Combined report: {folder}")


def _program(name: str) -> list[str]:
    """How the user started us."""
    return (
        ["python", sys.argv[0]] if Path(sys.argv[0]).name == f"{name}.py" else ["textmorph", name]
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (TextmorphError, OSError, HydraException, OmegaConfBaseException) as error:
        message = str(error) or str(error.__cause__)
        if unknown := re.match(r"Could not override '(.+?)'", message):
            message = f"Unknown setting '{unknown[1]}'. `--cfg job` lists the settings."
        elif re.search(r"(load|find) 'hydra/launcher/submitit_(local|slurm)'", message):
            message = "This launcher needs submitit: pip install hydra-submitit-launcher."
        sys.exit(f"error: {message.partition('Config search path:')[0].strip()}")
