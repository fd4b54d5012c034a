"""Stages: folders named by their settings and inputs, built once, and whole or absent."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from textmorph.experiment.team import Team
from textmorph.storage import FORMAT, read_json, write_json

SCRATCH = "scratch"
_RECORD = "stage.json"


@dataclass(frozen=True)
class Stage:
    name: str
    folder: Path
    inputs: tuple["Stage", ...]

    @property
    def report(self) -> dict[str, Any]:
        """What the stage said of its own work, such as counts."""
        return read_json(self.folder / _RECORD)["report"]

    def read(self, name: str) -> Any:
        return read_json(self.folder / f"{name}.json")

    def lineage(self) -> list["Stage"]:
        """This stage and all that it was made from, inputs first."""
        found = [stage for source in self.inputs for stage in source.lineage()]
        return list(dict.fromkeys([*found, self]))


class Cache:
    def __init__(self, root: Path, team: Team) -> None:
        self.root, self.team = root, team
        root.mkdir(parents=True, exist_ok=True)

    def stage(
        self,
        name: str,
        settings: object,
        inputs: Sequence[Stage],
        make: Callable[[Path], dict[str, Any]],
        together: bool = False,
    ) -> Stage:
        """Build the stage unless it is finished. `make` fills a folder and returns a report.

        Only the leader calls `make`, unless the ranks work `together`. What `make` keeps in the
        folder's SCRATCH survives an interruption, and is removed once the stage is finished.
        """
        identity = {
            "format": FORMAT,
            "settings": json.loads(json.dumps(settings, default=asdict)),
            "inputs": [source.folder.name for source in inputs],
        }
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
        folder = self.root / f"{name}-{key}"
        unfinished = folder.with_suffix(".unfinished")
        with self._lock(name, folder):
            if self.team.agree(folder.exists()):
                self.team.say(f"{name}: reusing {folder}")
                return Stage(name, folder, tuple(inputs))
            self.team.say(f"{name}: {'resuming' if unfinished.exists() else 'building'} {folder}")
            began = time.monotonic()
            if self.team.leads:
                _clear(unfinished)
            self.team.agree(None)
            report = make(unfinished) if together or self.team.leads else {}
            self.team.agree(None)
            if self.team.leads:
                seconds = round(time.monotonic() - began, 1)
                write_json(
                    unfinished / _RECORD, identity | {"seconds": seconds, "report": report}, 2
                )
                _publish(unfinished, folder)
            self.team.agree(None)
        return Stage(name, folder, tuple(inputs))

    def _lock(self, name: str, folder: Path) -> AbstractContextManager[Any]:
        if not self.team.leads:
            return nullcontext()
        lock = FileLock(folder.with_suffix(".lock"))
        try:
            return lock.acquire(timeout=2)
        except Timeout:
            self.team.say(f"{name}: waiting for another job to finish {folder}")
            return lock.acquire()


def _clear(unfinished: Path) -> None:
    """Whatever a killed job left outside SCRATCH may be half-written."""
    (unfinished / SCRATCH).mkdir(parents=True, exist_ok=True)
    for entry in unfinished.iterdir():
        if entry.name != SCRATCH:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _publish(unfinished: Path, folder: Path) -> None:
    for file in unfinished.rglob("*"):
        if file.is_file() and SCRATCH not in file.relative_to(unfinished).parts:
            with file.open("r+b") as opened:  # a preempted machine loses what is not yet on disk
                os.fsync(opened.fileno())
    unfinished.rename(folder)
    shutil.rmtree(folder / SCRATCH)
