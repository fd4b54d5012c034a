"""The paper's standards for a middle sentence, and the SE intervals."""

import math

STRICT_DIF = 0.05
GENERAL_DIF = 0.20
INTERVALS = 10


def meets_standard(se: float, to_start: float, to_end: float, max_dif: float) -> bool:
    return (to_start + to_end) / 2 > se and abs(to_start - to_end) < max_dif


def interval_of(se: float) -> int:
    """Tenths of [0, 1). Scores below 0 join the first interval, and a score of 1 the last."""
    return min(max(math.floor(se * INTERVALS), 0), INTERVALS - 1)


def interval_name(interval: int) -> str:
    return f"{interval / INTERVALS:.1f}-{(interval + 1) / INTERVALS:.1f}"
