"""The standards for a middle sentence, which way each metric improves, and SE intervals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

STRICT_DIF = 0.05
GENERAL_DIF = 0.20
INTERVALS = 10

_HIGHER_IS_BETTER = "sme arss args usable distinct monotone accuracy"
_LOWER_IS_BETTER = (
    "dif ppl unknown_words er copy empty capped jd jd_to_inputs repeats largest_step loss nll"
)
BETTER = {
    **dict.fromkeys(_HIGHER_IS_BETTER.split(), "higher"),
    **dict.fromkeys(_LOWER_IS_BETTER.split(), "lower"),
}


def meets_standard(scores: Mapping[str, Any], max_dif: float, prefix: str = "") -> Any:
    """SME > SE and DIF < `max_dif`, for one row or for whole columns. An empty middle fails."""
    se, to_start, to_end = (scores[prefix + name] for name in ("se", "to_start", "to_end"))
    is_between = ((to_start + to_end) / 2 > se) & (abs(to_start - to_end) < max_dif)
    return is_between & np.logical_not(scores["empty"])


def interval_of(se: float) -> int:
    """Tenths of [0, 1). Scores below 0 join the first interval, and a score of 1 the last."""
    return min(max(math.floor(se * INTERVALS), 0), INTERVALS - 1)


def interval_name(interval: int) -> str:
    return f"{interval / INTERVALS:.1f}-{(interval + 1) / INTERVALS:.1f}"
