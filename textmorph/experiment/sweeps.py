"""Grids and searches: running their trials, here or through a Hydra launcher, and resuming them."""

import hashlib
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from textmorph.errors import TextmorphError
from textmorph.experiment import search
from textmorph.experiment.overrides import assignment, has_launcher, key_of
from textmorph.experiment.ranking import Objective, Trial
from textmorph.experiment.settings import Sweep, Training, typed
from textmorph.reporting.comparison import flattened
from textmorph.reporting.runs import RESULTS, read_run
from textmorph.storage import content_hash, read_json, write_json

Outcome = dict[str, Any]  # the fields of a Trial that running it fills in

# A sweep goes on under new values of these: they change no trial's result.
_INCIDENTAL = (
    "logger.",
    "sweep.trials",
    "sweep.parallel",
    "trainer.checkpoint_seconds",
    "cache_dir",
)


class Sweeper:
    """A trial for each point of a grid; with a `sweep.space`, a whole search for each."""

    def __init__(self, points: Sequence[list[str]]) -> None:
        self.is_here = not has_launcher(points[0])
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 or (self.is_here and _is_slurm_task()):
            raise TextmorphError(
                "Each rank under torchrun or srun would run a sweep of its own. Start the sweep "
                "once, with trainer=ddp or hydra/launcher=slurm."
            )
        configs = [compose("train", point) for point in points]
        self.points, self.config = points, configs[0]
        self.sweep = typed(Sweep, self.config.sweep)
        searched = set(search.distributions(self.sweep.space))
        self.objective = Objective(self.sweep, _varied(configs) | searched)
        if fixed := searched.intersection(map(key_of, points[0])):
            raise TextmorphError(f"{min(fixed)} is both set and searched. Remove one of the two.")
        names = "-".join(dict.fromkeys(config.name for config in configs))
        name = f"sweep-{names}-{_fingerprint(configs)}"
        self.folder = Path(self.config.output_dir) / "sweeps" / name
        self.file, self.lock = self.folder / "trials.json", threading.Lock()
        self.per_point = self.sweep.trials if self.sweep.space else 1
        self.trials: dict[str, Trial] = {}

    def run(self) -> list[Trial]:
        self.folder.mkdir(parents=True, exist_ok=True)
        slots = [(p, n) for p in range(len(self.points)) for n in range(self.per_point)]
        try:
            lock = FileLock(self.folder / "lock").acquire(blocking=False)
        except Timeout as error:
            raise TextmorphError(f"The sweep {self.folder} is already running.") from error
        with lock:
            saved = read_json(self.file) if self.file.exists() else {}
            self.trials = {slot: Trial(**fields) for slot, fields in saved.items()}
            _say(f"sweep: {'resuming' if saved else 'starting'} {self.folder}")
            if self.is_here:
                return [self._trial(*slot) for slot in slots]
            # A launch for each trial: one launch of many gives up at the first job that dies.
            with ThreadPool(self.sweep.parallel or len(slots)) as pool:
                return pool.starmap(self._trial, slots, chunksize=1)

    def _trial(self, point: int, number: int) -> Trial:
        """An unfinished or failed trial runs again with its old values, from its checkpoint."""
        slot, place = f"{point}.{number}", point * self.per_point + number
        with self.lock:
            old = self.trials.get(slot)
            values = old.values if old else self._propose(point)
            searched = [assignment(key, value) for key, value in values.items()]
            trial = self.trials[slot] = Trial([*self.points[point], *searched], values)
            if old and old.run and (Path(old.run) / RESULTS).exists():
                trial.run, trial.validation = old.run, old.validation
                return trial
            start = self._prepare(trial.overrides, place)
            self._save()
            _say(f"trial {place + 1} of {len(self.points) * self.per_point}: {self._own(trial)}")
        outcome = _outcome_of(start)
        with self.lock:
            vars(trial).update(outcome)
            self._save()
        self.objective.cost(trial)  # a mistyped metric shows after one trial, not after all
        return trial

    def _own(self, trial: Trial) -> str:
        shared = set.intersection(*map(set, self.points))
        return " ".join(override for override in trial.overrides if override not in shared)

    def _propose(self, point: int) -> search.Values:
        if not self.sweep.space:
            return {}
        earlier = [trial for slot, trial in self.trials.items() if slot.startswith(f"{point}.")]
        return search.propose(self.sweep, [(t.values, self.objective.cost(t)) for t in earlier])

    def _prepare(self, given: Sequence[str], place: int) -> Callable[[], Outcome]:
        overrides = [
            "evaluation.test=false",
            assignment("logger.group", self.config.logger.group or self.folder.name),
            assignment("hydra.sweep.dir", str(self.folder)),
            *given,
        ]
        if self.is_here:
            return partial(_train, compose("train", overrides))
        config = compose("train", overrides, return_hydra_config=True)
        if config.hydra.launcher.get("tasks_per_node", 1) < 1:
            raise TextmorphError("Set trainer.devices to the number of GPUs to ask of each node.")
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(context, _launched, config)
        task = list(config.hydra.overrides.task)
        return lambda: launcher.launch([task], place)[0].return_value

    def _save(self) -> None:
        write_json(self.file, {slot: asdict(trial) for slot, trial in self.trials.items()}, 1)


def _is_slurm_task() -> bool:
    if "SLURM_NTASKS" not in os.environ:  # spares other sweeps a slow import
        return False
    from textmorph.experiment.launching import is_slurm_task

    return is_slurm_task()


def _settings(config: DictConfig) -> dict[str, Any]:
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return flattened(resolved)


def _varied(configs: Sequence[DictConfig]) -> set[str]:
    first, *others = map(_settings, configs)
    return {key for other in others for key in first if other.get(key) != first[key]}


def _train(config: DictConfig) -> Outcome:
    settings = typed(Training, config)
    from textmorph.experiment import jobs, launching

    run = launching.launch(jobs.train, settings)
    return {"run": str(run), "validation": read_run(run).record["validation"]}


def _launched(config: DictConfig) -> Outcome:
    return _outcome_of(partial(_train, config))


def _outcome_of(start: Callable[[], Outcome]) -> Outcome:
    try:
        return start()
    except TextmorphError as error:
        reason = str(error)
    except Exception as error:
        traceback.print_exc()
        reason = traceback.format_exception_only(error)[0].splitlines()[0]
    _say(f"trial failed: {reason}")
    return {"error": reason}


def _fingerprint(configs: Sequence[DictConfig]) -> str:
    """The same command on the same input files is the same sweep."""
    points = [
        {key: value for key, value in _settings(config).items() if not key.startswith(_INCIDENTAL)}
        for config in configs
    ]
    texts = {value for point in points for value in point.values() if isinstance(value, str)}
    paths = map(os.path.expanduser, sorted(texts))
    files = [content_hash(Path(path)) for path in paths if Path(path).is_file()]
    return hashlib.sha256(json.dumps([points, files]).encode()).hexdigest()[:8]


def _say(message: str) -> None:
    print(message, file=sys.stderr)
