"""Every metric, as a torchmetrics class that averages one value a row.

A row's measurements come as named columns. A value of NaN means that the row does not count.
"""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric

from textmorph.scoring.standards import GENERAL_DIF, STRICT_DIF, meets_standard

Columns = Mapping[str, np.ndarray]


class RowMean(Metric):
    """`scale` times the mean of `values(columns)`. States merge as sums, divided once."""

    full_state_update = False
    needs = "se"  # the column without which the metric is left out
    scale = 100.0
    total: Tensor
    count: Tensor

    def __init__(self, prefix: str = "") -> None:
        # Shards are gathered as rows, so a rank must not wait for others that never compute.
        super().__init__(sync_on_compute=False)
        self.prefix = prefix
        for state in ("total", "count"):
            self.add_state(state, torch.tensor(0.0, dtype=torch.float64), dist_reduce_fx="sum")

    def values(self, columns: Columns) -> np.ndarray:
        raise NotImplementedError

    def update(self, columns: Columns) -> None:
        values = torch.as_tensor(self.values(columns), dtype=torch.float64)
        self.total += values.nansum()
        self.count += (~values.isnan()).sum()

    def compute(self) -> Tensor:
        return self.scale * self.total / self.count


class Sme(RowMean):
    """The mean of the middle's BERTScores to the start and to the end."""

    higher_is_better = True

    def values(self, columns: Columns) -> np.ndarray:
        return (columns[f"{self.prefix}to_start"] + columns[f"{self.prefix}to_end"]) / 2


class Dif(RowMean):
    """The absolute difference of those two scores. An empty middle is as far off as can be."""

    higher_is_better = False

    def values(self, columns: Columns) -> np.ndarray:
        gap = columns[f"{self.prefix}to_start"] - columns[f"{self.prefix}to_end"]
        return np.where(columns["empty"], 1.0, abs(gap))


class Arss(RowMean):
    """The share with SME > SE and DIF < 0.05."""

    higher_is_better = True
    max_dif = STRICT_DIF

    def values(self, columns: Columns) -> np.ndarray:
        return meets_standard(columns, self.max_dif, self.prefix)


class Args(Arss):
    """The share with SME > SE and DIF < 0.20."""

    max_dif = GENERAL_DIF


class Usable(Arss):
    """The share that meets ARSS, is no copy, and passes the grammar checker."""

    needs = "flagged"

    def values(self, columns: Columns) -> np.ndarray:
        return super().values(columns) & ~columns["copy"] & ~columns["flagged"]


class ColumnMean(RowMean):
    def __init__(self, column: str, scale: float = 100.0) -> None:
        super().__init__()
        self.needs, self.scale = column, scale

    def values(self, columns: Columns) -> np.ndarray:
        return columns[self.needs]


METRICS: dict[str, Callable[[], RowMean]] = {
    "sme": Sme,
    "dif": Dif,
    "ppl": lambda: ColumnMean("ppl", scale=1.0),
    "unknown_words": lambda: ColumnMean("unknown_words"),
    "er": lambda: ColumnMean("flagged"),
    "arss": Arss,
    "args": Args,
    "copy": lambda: ColumnMean("copy"),
    "usable": Usable,
    "empty": lambda: ColumnMean("empty"),
    "capped": lambda: ColumnMean("capped"),
    "judge_sme": lambda: Sme("judge_"),
    "judge_dif": lambda: Dif("judge_"),
    "judge_arss": lambda: Arss("judge_"),
    "judge_args": lambda: Args("judge_"),
    "jd": lambda: ColumnMean("jd"),
    "jd_to_inputs": lambda: ColumnMean("jd_to_inputs"),
    "repeats": lambda: ColumnMean("repeats"),
    "monotone": lambda: ColumnMean("monotone"),
    "largest_step": lambda: ColumnMean("largest_step"),
}


def applicable(columns: Columns) -> dict[str, RowMean]:
    metrics = {name: make() for name, make in METRICS.items()}
    return {name: m for name, m in metrics.items() if m.prefix + m.needs in columns}


def summarise(columns: Columns) -> dict[str, float | None]:
    """Each metric that the columns allow; None where no row counts."""
    figures = {}
    for name, metric in applicable(columns).items():
        metric.update(columns)
        figures[name] = float(metric.compute()) if metric.count else None
    return figures
