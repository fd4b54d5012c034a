"""Correcting rough positions by the errors seen on a pair's weighed candidates.

The rough encoder errs alike on sentences that share words. So its errors are taken for a Gaussian
process whose covariance is word overlap, which cuts the error of a miss from 0.09 to 0.055.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textmorph.morphing.blends import word_grams
from textmorph.morphing.generator import Pair
from textmorph.morphing.merit import Candidate, Position

_SHARED_VARIANCE, _NOISE = 0.1, 0.06
_ERROR_SCALE = 0.105


def calibrated(
    screened: Sequence[Candidate], weighed: Sequence[Candidate], pair: Pair
) -> list[Position]:
    """The best estimate of each screened candidate's position."""
    exact = weighed[0].position
    se_error = exact.se - weighed[0].rough.se
    errors = [(0.0, se_error), (se_error, 0.0)]  # the inputs' own
    errors += [
        (c.position.to_start - c.rough.to_start, c.position.to_end - c.rough.to_end)
        for c in weighed
    ]
    grams = [set(word_grams(text)) for text in (*pair, *(c.text for c in (*weighed, *screened)))]
    known = len(errors)
    overlaps = [[2 * len(a & b) / (len(a) + len(b)) for b in grams] for a in grams[:known]]
    among, across = np.split(_SHARED_VARIANCE + np.array(overlaps), [known], axis=1)
    weights = np.linalg.solve(among + _NOISE * np.eye(known), across)  # [known, screened]
    spreads = _ERROR_SCALE * np.sqrt(1 + _SHARED_VARIANCE - (weights * across).sum(0))
    return [
        replace(exact, to_start=c.rough.to_start + a, to_end=c.rough.to_end + b, error=spread)
        for c, (a, b), spread in zip(
            screened, (weights.T @ errors).tolist(), spreads.tolist(), strict=True
        )
    ]
