"""Summaries of per-row measurements: bootstrap intervals, SE intervals and paired tests."""

from typing import Any

import numpy as np

from textmorph.scoring.metrics import Columns, applicable, summarise
from textmorph.scoring.standards import INTERVALS, interval_name, interval_of

_RESAMPLES = 1000


def results(columns: Columns) -> dict[str, Any]:
    """Every metric with its 95% percentile bootstrap interval."""
    figures: dict[str, Any] = summarise(columns)
    metrics = {name: m for name, m in applicable(columns).items() if figures[name] is not None}
    intervals = {}
    for name, metric in metrics.items():
        intervals[name] = _interval(_counted(metric.values(columns)) * metric.scale)
    rows = len(next(iter(columns.values())))
    if "form" in columns:
        # Resampling makes duplicates of its own, so resample each row's share of its sentence.
        _, which, counts = np.unique(columns["form"], return_inverse=True, return_counts=True)
        figures["distinct"] = 100 * len(counts) / rows
        intervals["distinct"] = _interval(100 / counts[which])
    return figures | {"n": rows, "intervals": intervals}


def by_se_interval(columns: Columns) -> list[dict[str, Any]]:
    """The metrics within each SE interval that has rows, with its mean SE in percent."""
    se = columns["se"] if "se" in columns else columns["path_se"]
    intervals = np.array([interval_of(score) for score in se])
    return [
        {"interval": interval_name(interval), "n": int(rows.sum()), "se": 100 * se[rows].mean()}
        | summarise({name: column[rows] for name, column in columns.items()})
        for interval in range(INTERVALS)
        if (rows := intervals == interval).any()
    ]


def paired_test(first: Columns, second: Columns) -> dict[str, dict[str, float]]:
    """For each metric, second minus first and the two-sided p of a paired permutation test."""
    tests = {}
    for name, metric in applicable(first).items():
        gaps = _counted(metric.values(second).astype(float) - metric.values(first)) * metric.scale
        if len(gaps):
            random = np.random.default_rng(0)
            flipped = [gaps @ random.choice([-1, 1], len(gaps)) for _ in range(_RESAMPLES)]
            as_large = int((np.abs(flipped) >= abs(gaps.sum()) - 1e-6).sum())
            tests[name] = {"difference": gaps.mean(), "p": (as_large + 1) / (_RESAMPLES + 1)}
    return tests


def _counted(values: np.ndarray) -> np.ndarray:
    values = values.astype(float)
    return values[~np.isnan(values)]


def _interval(values: np.ndarray) -> list[float]:
    random, rows = np.random.default_rng(0), len(values)
    means = [values[random.integers(rows, size=rows)].mean() for _ in range(_RESAMPLES)]
    return np.percentile(means, [2.5, 97.5]).tolist()
