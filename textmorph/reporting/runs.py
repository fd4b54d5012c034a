"""Reading run folders, and lining up the systems of runs that may be compared."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from textmorph.errors import TextmorphError
from textmorph.storage import check_format, read_json
from textmorph.text import paper_form

RESULTS = "results.json"
COPY = "copy"

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A finished run. `record` is its results.json."""

    folder: Path
    record: Record = field(repr=False)

    @property
    def note(self) -> str | None:
        """An evaluation knows only the scale that its checkpoint was trained at."""
        if self.record.get("scale") == "quick" and not self.record.get("note"):
            return "Trial run (scale=quick). Not comparable with the paper."
        return self.record.get("note")

    def rows(self, what: str, system: str) -> list[Record]:
        """A system's `middles` or `paths`, one record a pair."""
        path = self.folder / f"{what}-{system}.jsonl"
        try:
            with path.open(encoding="utf-8") as lines:
                return [json.loads(line) for line in lines]
        except (OSError, ValueError) as error:
            raise TextmorphError(f"{path} is missing or damaged. Evaluate again.") from error


@dataclass(frozen=True)
class System:
    """One row of the tables. `label` is its name, made unique among those that are shown."""

    run: Run
    name: str
    label: str

    @property
    def summary(self) -> Record:
        """Its `signature`, the figures of its `middles` and, if it has any, of its `paths`."""
        return self.run.record["systems"][self.name]

    @cached_property
    def middles(self) -> list[Record]:
        return self.run.rows("middles", self.name)

    @cached_property
    def paths(self) -> list[Record]:
        return self.run.rows("paths", self.name) if "paths" in self.summary else []


def read_run(folder: str | Path) -> Run:
    folder = Path(folder).expanduser()
    try:
        record = read_json(folder / RESULTS)
        version = int(record["format"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise TextmorphError(
            f"{folder} is not a finished run: it has no readable {RESULTS}. "
            "Give a folder that train.py or evaluate.py wrote."
        ) from error
    check_format(folder, version)
    return Run(folder, record)


def metric_prefix(system: str, models: Sequence[str]) -> str:
    """A run's last model takes the plain name, which all runs share."""
    return "test" if system == models[-1] else f"test_{system}"


def signature_parts(signature: str) -> dict[str, str]:
    return dict(part.split("=", 1) for part in signature.split("|") if "=" in part)


def comparable_systems(runs: Sequence[Run]) -> list[System]:
    """Every tested system, then the copy baseline once. Unlike runs are refused."""
    tested = {run.folder.resolve(): run for run in runs if run.record["systems"]}.values()
    by_run = [[System(run, name, name) for name in run.record["systems"]] for run in tested]
    for first, *_ in by_run[1:]:
        _check_alike(by_run[0][0], first)
    systems = [system for group in by_run for system in group]
    models = [system for system in systems if system.name != COPY]
    copies = [system for system in systems if system.name == COPY]
    copies.sort(key=lambda copy: "paths" not in copy.summary)
    totals, seen = Counter(model.name for model in models), Counter[str]()
    for place, model in enumerate(models):
        if totals[model.name] > 1:
            seen[model.name] += 1
            models[place] = replace(model, label=f"{model.name} #{seen[model.name]}")
    return models + copies[:1]


def latest_runs(folder: str | Path) -> list[Path]:
    """Each experiment's newest tested run in `folder`, of those that compare with the newest."""
    files = sorted(Path(folder).expanduser().glob(f"*/{RESULTS}"), key=lambda f: -f.stat().st_mtime)
    latest: dict[str, Run] = {}
    for run in (read_run(file.parent) for file in files):
        if run.record["systems"] and run.record["name"] not in latest:
            with suppress(TextmorphError):
                comparable_systems([*latest.values(), run])
                latest[run.record["name"]] = run
    if not latest:
        raise TextmorphError(f"{folder} holds no run with test results. Run `make run` first.")
    return [run.folder for run in reversed(latest.values())]


def _check_alike(first: System, second: System) -> None:
    both = f"{first.run.folder} and {second.run.folder}"
    if _pairs(first) != _pairs(second):
        raise TextmorphError(
            f"{both} were tested on different pairs, so their figures do not compare. "
            "Run evaluate.py on both checkpoints with the same `pairs`."
        )
    ours, theirs = (signature_parts(system.summary["signature"]) for system in (first, second))
    differences = [
        f"{part} {ours.get(part)} against {theirs.get(part)}"
        for part in ours | theirs
        if ours.get(part) != theirs.get(part)
    ]
    if differences:
        raise TextmorphError(
            f"{both} have different signatures ({'; '.join(differences)}), so their figures do not "
            "compare. Run evaluate.py on both checkpoints with the same `scoring` and `grammar`."
        )


def _pairs(system: System) -> list[tuple[str, str]]:
    return [(paper_form(row["start"]), paper_form(row["end"])) for row in system.middles]
