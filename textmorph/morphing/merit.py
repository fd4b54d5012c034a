"""How good a candidate is: the chance that it makes sense, and that it lies where it should."""

import math
from dataclasses import dataclass, replace

from textmorph.scoring.standards import GENERAL_DIF, STRICT_DIF


@dataclass(frozen=True)
class Position:
    """BERTScores of a candidate to the start and the end, and of those two to each other."""

    to_start: float
    to_end: float
    se: float
    at: float  # the aim
    error: float  # the standard error of `miss`

    @property
    def sme(self) -> float:
        return (self.to_start + self.to_end) / 2

    @property
    def miss(self) -> float:
        """Positive when too near the end. Aiming halfway, its size is the paper's DIF."""
        return self.to_end - self.to_start - (2 * self.at - 1) * 2 * (1 - self.sme)

    def nudged(self, slack: float) -> "Position":
        """Moved up to `slack` towards the aim."""
        shift = max(-slack, min(slack, self.miss)) / 2
        return replace(self, to_start=self.to_start + shift, to_end=self.to_end - shift)

    def chance_within(self, limit: float) -> float:
        """That SME exceeds SE and the miss is under the limit."""
        upper, lower = (_normal((bound - self.miss) / self.error) for bound in (limit, -limit))
        return (upper - lower) * _normal(1.5 * (self.sme - self.se) / self.error)


@dataclass
class Candidate:
    text: str
    flagged: bool  # by the grammar detector
    unnatural: float  # the detector's log-odds of tampering
    echoes: int  # content words that it repeats, and the inputs do not
    rough: Position  # by the detector's own vectors
    position: Position  # the best estimate so far
    fluency: float = 0.0  # its log-likelihood, less the inputs' mean

    @property
    def sense(self) -> float:
        """The chance that a reader finds it correct and sensible: a fitted logistic regression."""
        odds = 1.12 * self.rough.se + 0.07 * min(self.fluency, 10) - 0.05
        odds -= 0.69 * self.unnatural + 1.8 * self.echoes
        return (1 + math.tanh(odds / 2)) / 2

    @property
    def promise(self) -> float:
        """The chance that it is all that was asked for."""
        return self.sense * self.position.chance_within(STRICT_DIF) * (not self.flagged)

    @property
    def merit(self) -> float:
        position = self.position
        return (
            6.0 * self.sense
            - 2.0 * self.flagged
            + position.chance_within(STRICT_DIF)
            + 2.5 * position.chance_within(GENERAL_DIF)
            + 0.5 * position.sme
            - 0.5 * abs(position.miss)
            # Balance by two encoders is real balance, not a quirk of one.
            - 0.8 * abs(self.rough.miss)
        )


def _normal(value: float) -> float:
    return (1 + math.erf(value / math.sqrt(2))) / 2
