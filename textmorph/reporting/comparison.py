"""Comparing finished runs with no account: what differs, and mean and spread over seeds."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from textmorph.errors import TextmorphError
from textmorph.reporting.runs import COPY, RESULTS, Record, metric_prefix
from textmorph.storage import FORMAT, check_format, read_json

# These change no figure, or show again under the name of the setting that uses them.
_UNCOMPARED = (
    "name",
    "seed",
    "cache_dir",
    "output_dir",
    "logger",
    "sweep",
    "scale",
    "evaluation.test",
    "trainer.checkpoint_seconds",
    "trainer.validations",
)
_TABLES = {
    "Validation": ("val", ("loss", "kl", "accuracy", "sme", "dif", "arss", "args")),
    "Test": ("test", ("sme", "dif", "ppl", "er", "arss", "args")),
}


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample standard deviation; None for one seed
    seeds: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, len(values))

    def __str__(self) -> str:
        spread = "" if self.deviation is None else f" ±{_significant(self.deviation, 2)}"
        return _significant(self.mean, 4) + spread


def _significant(value: float, digits: int) -> str:
    return f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


class Compared(NamedTuple):
    """Runs that differ in their seed alone."""

    name: str
    settings: dict[str, Any]  # those that differ among the compared runs
    seeds: list[int | None]  # an evaluation has none
    runs: list[Path]
    metrics: dict[str, Spread]  # named as in W&B, such as `val/loss` and `test/arss`


def compare_runs(folder: Path) -> list[Compared]:
    """A repeated run counts once, or it would pass for another seed and shrink the spread."""
    records = _read_runs(Path(folder).expanduser())
    groups: dict[str, dict[int | None, Record]] = defaultdict(dict)
    for record in sorted(records, key=lambda record: bool(record["systems"])):
        identity = json.dumps([record["name"], _settings(record)], sort_keys=True)
        groups[identity][record["config"].get("seed")] = record
    everyone = [_settings(record) for record in records]
    rows = [_compared(by_seed, everyone) for by_seed in groups.values()]
    return sorted(rows, key=lambda row: row.name)


def print_comparison(folder: Path) -> None:
    rows, console = compare_runs(folder), Console()
    for title, (prefix, names) in _TABLES.items():
        shown = [name for name in names if any(f"{prefix}/{name}" in row.metrics for row in rows)]
        table = Table("run", title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0)
        table.columns[0].overflow = "fold"
        for heading in ("seeds", *shown):
            table.add_column(f" {heading}", justify="right", overflow="fold")
        for row in rows:
            cells = [row.metrics.get(f"{prefix}/{name}") for name in shown]
            if any(cells):
                label = " ".join([row.name, *(f"{k}={v}" for k, v in row.settings.items())])
                table.add_row(Text(label), str(len(row.seeds)), *(f" {c or '-'}" for c in cells))
        if shown:
            console.print(table)
    if any(len(row.seeds) > 1 for row in rows):
        console.print("Mean ± standard deviation over seeds.")


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted names of the command line."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_group = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat


def _read_runs(folder: Path) -> list[Record]:
    """Oldest first."""
    files = sorted(folder.rglob(RESULTS), key=lambda file: file.stat().st_mtime_ns)
    records = []
    for file in files:
        try:
            record = read_json(file)
        except (OSError, ValueError) as error:
            raise TextmorphError(f"Cannot read {file}: {error}") from error
        if isinstance(record, dict) and {"config", "systems", "validation"} <= record.keys():
            check_format(file.parent, record.get("format", FORMAT))
            records.append(record | {"folder": file.parent})
    if not records:
        raise TextmorphError(f"No finished runs in {folder}. Give the output_dir of your runs.")
    return records


def _settings(record: Record) -> dict[str, Any]:
    settings = {
        key: value
        for key, value in flattened(record["config"]).items()
        if key not in _UNCOMPARED and key.partition(".")[0] not in _UNCOMPARED
    }
    # A corpus can change under an unchanged path.
    corpus = record["data"].get("corpus")
    return settings | ({"corpus.sentences": corpus["sentences"]} if corpus else {})


def _compared(by_seed: dict[int | None, Record], everyone: Sequence[Record]) -> Compared:
    seeds = sorted(by_seed, key=lambda seed: seed or 0)
    records = [by_seed[seed] for seed in seeds]
    own = _settings(records[0])
    # Two kinds of model differ in every model setting, which their names already say.
    same_kind = [other for other in everyone if other.get("model.kind") == own.get("model.kind")]
    settings = {
        key: value
        for key, value in own.items()
        for others in [same_kind if key.startswith("model.") else everyone]
        if any(other.get(key, value) != value for other in others)
    }
    values = defaultdict(list)
    for record in records:
        for name, value in _metrics(record).items():
            values[name].append(value)
    metrics = {name: Spread.of(found) for name, found in values.items()}
    return Compared(records[0]["name"], settings, seeds, [r["folder"] for r in records], metrics)


def _metrics(record: Record) -> dict[str, float]:
    figures = {f"val/{name}": value for name, value in record["validation"].items()}
    systems = [system for system in record["systems"] if system != COPY]
    for system in systems:
        prefix = metric_prefix(system, systems)
        figures |= {f"{prefix}/{k}": v for k, v in record["systems"][system]["middles"].items()}
    return {name: value for name, value in figures.items() if isinstance(value, int | float)}
