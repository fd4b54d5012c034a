"""How good a candidate is: the chance that it makes sense, and that it lies where it should."""

import math
from dataclasses import dataclass

from textmorph.scoring.standards import GENERAL_DIF, STRICT_DIF


@dataclass
class Candidate:
    text: str
    broken: float  # the detector's log-odds, above its threshold
    unnatural: float  # its log-odds of tampering
    rough_miss: float  # how far from the aim the cheap estimates put it
    # Similarities, and the standard error of their difference.
    se: float
    to_start: float
    to_end: float
    error: float
    miss: float
    fluency: float = 0.0  # log-likelihood, above the inputs' mean

    @property
    def sense(self) -> float:
        """The chance that a reader finds it correct and sensible."""
        return _sigmoid(0.8 - 0.8 * self.unnatural + 0.12 * min(self.fluency, 3))

    def chance_within(self, limit: float) -> float:
        gain = (self.to_start + self.to_end) / 2 - self.se
        balanced = _normal((limit - self.miss) / self.error) - _normal(
            (-limit - self.miss) / self.error
        )
        return balanced * _normal(2 * gain / self.error)

    @property
    def merit(self) -> float:
        return (
            2.0 * self.sense
            - 2.0 * (self.broken > 0)
            + self.chance_within(STRICT_DIF)
            + 0.8 * self.chance_within(GENERAL_DIF)
            + 0.5 * (self.to_start + self.to_end) / 2
            - 0.8 * abs(self.rough_miss)
            - 0.5 * abs(self.miss)
        )


def miss(to_start: float, to_end: float, at: float) -> float:
    """Positive when the sentence lies too near the end. Halfway, its size is the paper's DIF."""
    return to_end - to_start - (2 * at - 1) * (2 - to_start - to_end)


def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def _normal(value: float) -> float:
    return (1 + math.erf(value / math.sqrt(2))) / 2
