"""Choosing the pairs to show. Examples are picked by SE alone, never by how well they came out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textmorph.reporting.runs import COPY, Record, System
from textmorph.scoring.standards import GENERAL_DIF, STRICT_DIF, meets_standard

_FAILURES_OF_A_KIND = 2


class Example(NamedTuple):
    se: float
    rows: dict[str, Record]  # what each system wrote for the pair, by label


def middle_examples(systems: Sequence[System], targets: Sequence[float]) -> list[Example]:
    return _nearest({s.label: s.middles for s in systems if s.name != COPY}, "se", targets)


def path_examples(systems: Sequence[System], targets: Sequence[float]) -> list[Example]:
    paths = {s.label: s.paths for s in systems if s.name != COPY and s.paths}
    return _nearest(paths, "path_se", targets)


def standard_met(row: Record) -> str | None:
    """The strictest of the paper's standards that a middle meets."""
    for name, max_dif in {"ARSS": STRICT_DIF, "ARGS": GENERAL_DIF}.items():
        if meets_standard(row, max_dif):
            return name
    return None


def worst_failures(middles: Sequence[Record]) -> list[tuple[str, Record]]:
    """The worst middles of each kind of failure, with the kind. None is listed twice."""
    severities: dict[str, Callable[[Record], float]] = {  # above 0 is a failure
        "Far from both": lambda row: row["se"] - (row["to_start"] + row["to_end"]) / 2,
        "Lopsided": lambda row: abs(row["to_start"] - row["to_end"]) - GENERAL_DIF,
        "Ungrammatical": lambda row: row["flagged"] * (row.get("ppl") or 1),
    }
    failures: list[tuple[str, Record]] = []
    for kind, severity in severities.items():
        listed = [row for _, row in failures]
        failed = [row for row in middles if severity(row) > 0 and row not in listed]
        failures += [
            (kind, row) for row in sorted(failed, key=severity, reverse=True)[:_FAILURES_OF_A_KIND]
        ]
    return failures


def _nearest(rows: dict[str, list[Record]], se: str, targets: Sequence[float]) -> list[Example]:
    # Systems may have morphed different numbers of the pairs, always the first ones.
    pairs = [
        Example(found[0][se], dict(zip(rows, found, strict=True)))
        for found in zip(*rows.values(), strict=False)
    ]
    chosen = []
    for target in targets[: len(pairs)]:
        gaps = [abs(pair.se - target) for pair in pairs]
        chosen.append(pairs.pop(gaps.index(min(gaps))))
    return sorted(chosen, key=lambda example: -example.se)
