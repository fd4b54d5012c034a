"""What a sweep optimises, and the ranked table that it ends with."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from textmorph.errors import TextmorphError
from textmorph.experiment.overrides import key_of
from textmorph.experiment.settings import Sweep
from textmorph.reporting.comparison import Spread
from textmorph.scoring.standards import BETTER

_DIRECTIONS = {"lower": "minimize", "higher": "maximize"}
# These change what the loss is measured on.
_LOSS_SETTINGS = ("model.kind", "model.window", "model.min_count", "triplets", "teacher", "mining")
_SWEEP_ONLY = ("sweep", "hydra")


@dataclass
class Trial:
    overrides: list[str]  # as typed, then the searched `values`
    values: dict[str, Any] = field(default_factory=dict)
    run: str | None = None
    validation: dict[str, float] = field(default_factory=dict)
    error: str | None = None


class Objective:
    def __init__(self, sweep: Sweep, varied: set[str]) -> None:
        losses_compare = not any(key.startswith(_LOSS_SETTINGS) for key in varied)
        self.metric = sweep.metric or ("val/loss" if losses_compare else "val/arss")
        split, _, self._name = self.metric.partition("/")
        if split != "val":
            raise TextmorphError(
                f"sweep.metric must be a validation metric such as val/arss, not {self.metric}: "
                "a choice made on the test set would inflate the test figures."
            )
        direction = sweep.direction or _DIRECTIONS.get(
            BETTER.get(self._name.removeprefix("judge_"), "")
        )
        if direction not in ("minimize", "maximize"):
            raise TextmorphError(
                f"Set sweep.direction to minimize or maximize for {self.metric}. It is known for "
                f"val/ followed by {', '.join(BETTER)}."
            )
        self.sign = 1 if direction == "minimize" else -1

    def cost(self, trial: Trial) -> float | None:
        """Lower is better. A failed trial is the worst there is, and a running one has no cost."""
        if trial.run is None:
            return math.inf if trial.error else None
        if self._name not in trial.validation:
            raise TextmorphError(
                f"The run {trial.run} has no {self.metric}. Set sweep.metric to one of "
                f"{', '.join(f'val/{name}' for name in trial.validation)}."
            )
        return self.sign * trial.validation[self._name]


def print_ranking(trials: Sequence[Trial], objective: Objective, program: Sequence[str]) -> None:
    """Settings rank by their mean over seeds, so that no lucky seed picks the winner.

    For the same reason, those that failed on some seed come last.
    """

    def settings(trial: Trial) -> tuple[str, ...]:
        return tuple(override for override in trial.overrides if key_of(override) != "seed")

    unreliable = {settings(trial) for trial in trials if trial.error}
    costs: dict[tuple[str, ...], list[tuple[float, Trial]]] = defaultdict(list)
    for trial in trials:
        if trial.run and (cost := objective.cost(trial)) is not None:
            costs[settings(trial)].append((cost, trial))
    rows = [
        (Spread.of([objective.sign * cost for cost, _ in seeds]), cost, trial)
        for seeds in costs.values()
        for cost, trial in seeds
    ]
    rows.sort(
        key=lambda row: (settings(row[2]) in unreliable, objective.sign * row[0].mean, row[1])
    )
    shared = set.intersection(*(set(trial.overrides) for trial in trials))

    def label(trial: Trial) -> str:
        return " ".join(o for o in trial.overrides if o not in shared or key_of(o) in trial.values)

    has_seeds = any(spread.seeds > 1 for spread, _, _ in rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("rank", "settings", objective.metric, *["over seeds"] * has_seeds):
        table.add_column(heading, overflow="fold")
    for rank, (spread, cost, trial) in enumerate(rows, 1):
        figures = [f"{objective.sign * cost:.5g}", *[str(spread)] * has_seeds]
        table.add_row(str(rank), Text(label(trial)), *figures)
    if rows:
        Console().print(table)
    for trial in trials:
        if trial.error:
            print(f"failed: {label(trial)}: {trial.error}")
    if not rows:
        raise TextmorphError("Every trial of the sweep failed.")
    winner = rows[0][2]
    kept = [o for o in winner.overrides if not _is_sweep_only(o)]
    print(f"Best run: {Path(str(winner.run))}\nRepeat it, with the test set:")
    print(shlex.join([*program, *kept]))


def _is_sweep_only(override: str) -> bool:
    key = key_of(override)
    group = key.replace("/", ".").partition(".")[0]
    return key == "evaluation.test" or (group in _SWEEP_ONLY and key != "hydra.searchpath")
