"""The candidates for one middle: all screened cheaply, the best weighed with care."""

import math
from collections.abc import Sequence
from dataclasses import replace

from textmorph.morphing.calibration import calibrated
from textmorph.morphing.generator import Pair
from textmorph.morphing.merit import Candidate, Position
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.repetition import echoes
from textmorph.morphing.yardsticks import View
from textmorph.text import paper_form

_ROUGH_ERROR, _FINE_ERROR = 0.065, 0.005
_SENSIBLE = 0.7
# What weighing may do for a candidate: errors of its rough position, and nats of fluency.
_LUCKY_ERRORS, _LUCKY_FLUENCY = 2.3, 3.0


class Pool:
    def __init__(
        self, proposer: Proposer, view: View, pair: Pair, at: float, rough_se: float
    ) -> None:
        self._proposer, self._view = proposer, view
        self._pair, self._at, self._rough_se = pair, at, rough_se
        self._has_fine_view = view.fine is not view.rough
        self._seen = {"", *map(paper_form, pair)}
        self._screened: list[Candidate] = []
        self._input_likelihood: float | None = None
        self.ranked: list[Candidate] = []

    def sensible(self) -> list[Candidate]:
        known = _by_merit([*self.ranked, *self._screened])
        return [c for c in known if c.sense > _SENSIBLE and not c.flagged]

    async def lengthen(self, wanted: int) -> None:
        """Weigh more candidates, until `wanted` are ranked."""
        await self._weigh(_by_merit(self._screened)[: max(wanted - len(self.ranked), 0)])

    async def screen(self, proposals: Sequence[str]) -> None:
        fresh = {paper_form(text): text for text in reversed(proposals)}
        texts = [text for form, text in fresh.items() if form not in self._seen]
        self._seen.update(fresh)
        if not texts:
            return
        view = self._view
        scores = (await view.rough.between(texts, self._pair)).tolist()
        # Text from another domain looks suspect as it comes; only what is added to that counts.
        faulty_input, unnatural_input = map(max, zip(*map(view.faults, self._pair), strict=True))
        for text, (to_start, to_end) in zip(texts, scores, strict=True):
            faulty, unnatural = view.faults(text)
            rough = Position(to_start, to_end, self._rough_se, self._at, _ROUGH_ERROR)
            flagged = faulty > max(view.threshold, faulty_input)
            unnatural -= max(unnatural_input, 0) / 2
            repeats = echoes(text, self._pair)
            self._screened.append(Candidate(text, flagged, unnatural, repeats, rough, rough))
        self._calibrate()

    def _calibrate(self) -> None:
        if self._has_fine_view and self.ranked:
            positions = calibrated(self._screened, self.ranked, self._pair)
            for candidate, position in zip(self._screened, positions, strict=True):
                candidate.position = position

    async def weigh_contenders(self, limit: int) -> None:
        """Those of the most promising screened candidates that could, with luck, take the lead."""

        def with_luck(candidate: Candidate) -> float:
            position = candidate.position
            if self._has_fine_view:
                position = replace(position.nudged(_LUCKY_ERRORS * position.error), error=0.02)
            return replace(candidate, position=position, fluency=_LUCKY_FLUENCY).merit

        lead = self.ranked[0].merit if self.ranked else -math.inf
        await self._weigh([c for c in _by_merit(self._screened)[:limit] if with_luck(c) > lead])

    async def _weigh(self, chosen: list[Candidate]) -> None:
        """Move screened candidates into `ranked`."""
        self._screened = [candidate for candidate in self._screened if candidate not in chosen]
        if not chosen:
            return
        texts = [candidate.text for candidate in chosen]
        if self._input_likelihood is None:
            *likelihoods, first, second = await self._proposer.log_likelihoods(
                [*texts, *self._pair]
            )
            self._input_likelihood = (first + second) / 2
        else:
            likelihoods = await self._proposer.log_likelihoods(texts)
        for candidate, likelihood in zip(chosen, likelihoods, strict=True):
            candidate.fluency = likelihood - self._input_likelihood
        if self._has_fine_view:
            exact = await self._view.fine.between([*texts, self._pair[0]], self._pair)
            *scores, (_, se) = exact.tolist()
            for candidate, (to_start, to_end) in zip(chosen, scores, strict=True):
                candidate.position = Position(to_start, to_end, se, self._at, _FINE_ERROR)
        self.ranked = _by_merit(self.ranked + chosen)
        self._calibrate()


def _by_merit(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.merit)
