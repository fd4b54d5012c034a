"""The search for one middle: rounds of proposals, screened cheaply, the best weighed with care."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, product

from textmorph.morphing.blends import Blender
from textmorph.morphing.calibration import calibrated
from textmorph.morphing.generator import Pair
from textmorph.morphing.merit import Candidate, Position
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.repetition import echoes
from textmorph.morphing.sharing import Job
from textmorph.morphing.yardsticks import View
from textmorph.text import paper_form

_CLOSE = 0.62  # inputs this similar rarely have a blend between them
_ROUGH_ERROR, _FINE_ERROR = 0.065, 0.005
_SENSIBLE = 0.7
# What weighing may do for a candidate: errors of its rough position, and nats of fluency.
_LUCKY_ERRORS, _LUCKY_FLUENCY = 2.3, 3.0
_FRONT_RUNNERS = 2
_FEWEST_BLENDS = 3


@dataclass(frozen=True)
class Effort:
    blends: int
    beams: int  # each way
    fills: int
    shortlist: int  # the most candidates weighed in a round
    enough: Sequence[float]  # for each round, the promise at which to stop


class Search:
    def __init__(
        self, proposer: Proposer, view: View, effort: Effort, pair: Pair, at: float
    ) -> None:
        self._proposer, self._view, self._effort = proposer, view, effort
        self._pair, self._at = pair, at
        self._has_fine_view = view.fine is not view.rough
        self._seen = {"", *map(paper_form, pair)}
        self._tried: set[Pair] = {pair}
        self._screened: list[Candidate] = []
        self._rough_se = 0.0
        self._input_likelihood: float | None = None
        self.ranked: list[Candidate] = []

    async def run(self) -> None:
        self._rough_se = (await self._view.rough.between(self._pair[:1], self._pair[1:])).item()
        for enough, proposals in zip(self._effort.enough, self._rounds(), strict=False):
            await self._screen(await proposals)
            for limit in (_FRONT_RUNNERS, self._effort.shortlist - _FRONT_RUNNERS):
                await self._weigh(self._contenders(limit))
                if self.ranked and self.ranked[0].promise >= enough:
                    return

    async def lengthen(self, wanted: int) -> None:
        """Weigh more candidates, until `wanted` are ranked."""
        await self._weigh(_by_merit(self._screened)[: max(wanted - len(self.ranked), 0)])

    def _rounds(self) -> Iterator[Job[list[str]]]:
        """Proposals, the likeliest to succeed first. Later ones build on earlier results."""
        proposer, effort, at = self._proposer, self._effort, self._at
        blender = proposer.blender(*self._pair)
        yield self._opening(blender)
        if self._rough_se > _CLOSE:
            yield proposer.written(*self._pair, at, effort.beams)
            yield proposer.third_words(blender, at, 3 * effort.fills)
        for turn in count():
            yield self._rewordings()
            # Borrowing fewer words leaves the model freer to write something natural.
            steer = -0.1 if self.ranked and self.ranked[0].position.miss > 0 else 0.1
            borrowing = -0.1 - 0.15 * turn
            yield proposer.written(*self._pair, at + steer * (turn == 0), effort.beams, borrowing)
            yield self._between_near_misses()

    async def _opening(self, blender: Blender) -> list[str]:
        proposer, effort, at = self._proposer, self._effort, self._at
        if self._rough_se > _CLOSE:
            fills = await proposer.third_words(blender, at, effort.fills)
            return proposer.blends(blender, at, effort.blends) + fills
        # Between distant inputs a blend seldom wins, unless the model had little to say.
        written = await proposer.written(*self._pair, at, effort.beams)
        blends = min(2 * effort.beams - len(written) + _FEWEST_BLENDS, effort.blends)
        return proposer.blends(blender, at, blends) + written

    def _sensible(self) -> list[Candidate]:
        known = _by_merit([*self.ranked, *self._screened])
        return [c for c in known if c.sense > _SENSIBLE and not c.flagged]

    async def _rewordings(self) -> list[str]:
        """Nudge the two best sensible sentences towards the input that each is further from."""
        pairs = [(c.text, self._pair[c.position.miss < 0]) for c in self._sensible()]
        return [
            text
            for sentence, towards in self._untried(pairs, 2)
            for text in await self._proposer.rewordings(
                sentence, towards, self._pair, self._effort.fills // 2
            )
        ]

    async def _between_near_misses(self) -> list[str]:
        lefts = [c.text for c in self._sensible() if c.position.miss < 0]
        rights = [c.text for c in self._sensible() if c.position.miss > 0]
        proposer, effort, texts = self._proposer, self._effort, []
        for pair in self._untried([*product([*lefts, self._pair[0]], [*rights, self._pair[1]])], 1):
            texts += proposer.blends(proposer.blender(*pair), 0.5, effort.blends)
            texts += await proposer.written(*pair, 0.5, effort.beams)
        return texts

    def _untried(self, pairs: Sequence[Pair], limit: int) -> list[Pair]:
        chosen = [pair for pair in pairs if pair not in self._tried][:limit]
        self._tried.update(chosen)
        return chosen

    async def _screen(self, proposals: Sequence[str]) -> None:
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

    def _contenders(self, limit: int) -> list[Candidate]:
        """The most promising screened candidates that could, with luck, take the lead."""

        def with_luck(candidate: Candidate) -> float:
            position = candidate.position
            if self._has_fine_view:
                position = replace(position.nudged(_LUCKY_ERRORS * position.error), error=0.02)
            return replace(candidate, position=position, fluency=_LUCKY_FLUENCY).merit

        lead = self.ranked[0].merit if self.ranked else -math.inf
        return [c for c in _by_merit(self._screened)[:limit] if with_luck(c) > lead]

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
