"""The search for one middle: rounds of proposals, screened cheaply, the best weighed with care."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from textmorph.morphing.generator import Pair
from textmorph.morphing.merit import Candidate, Position
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.repetition import echoes
from textmorph.morphing.yardsticks import View
from textmorph.text import paper_form

_CLOSE = 0.62  # inputs this similar rarely have a blend between them
_ROUGH_ERROR, _FINE_ERROR = 0.065, 0.005
_SENSIBLE = 0.7


@dataclass(frozen=True)
class Effort:
    blends: int
    beams: int  # each way
    fills: int
    shortlist: int  # candidates weighed in each round
    rounds: int
    enough: float  # the promise at which to stop


class Search:
    def __init__(
        self, proposer: Proposer, view: View, effort: Effort, pair: Pair, at: float
    ) -> None:
        self._proposer, self._view, self._effort = proposer, view, effort
        self._pair, self._at = pair, at
        self._seen = {"", *map(paper_form, pair)}
        self._tried: set[Pair] = {pair}
        self._screened: list[Candidate] = []
        self._rough_se = float(view.rough.between(pair[:1], pair[1:])[0, 0])
        self._input_likelihood: float | None = None
        self.ranked: list[Candidate] = []

    def run(self) -> None:
        for _, proposals in zip(range(self._effort.rounds), self._rounds(), strict=False):
            self._screen(proposals)
            self.weigh(self._effort.shortlist)
            if self.ranked and self.ranked[0].promise >= self._effort.enough:
                return

    def _rounds(self) -> Iterator[list[str]]:
        """Proposals, the likeliest to succeed first. Later ones build on earlier results."""
        proposer, effort, at = self._proposer, self._effort, self._at
        blender = proposer.blender(*self._pair)
        blends = proposer.blends(blender, at, effort.blends)
        if self._rough_se > _CLOSE:
            yield blends + proposer.third_words(blender, at, effort.fills)
            yield proposer.written(*self._pair, at, effort.beams)
            yield proposer.third_words(blender, at, 3 * effort.fills)
        else:
            yield blends + proposer.written(*self._pair, at, effort.beams)
        for turn in count():
            yield self._rewordings()
            # Borrowing fewer words leaves the model freer to write something natural.
            steer = -0.1 if self.ranked and self.ranked[0].position.miss > 0 else 0.1
            borrowing = -0.1 - 0.15 * turn
            yield proposer.written(*self._pair, at + steer * (turn == 0), effort.beams, borrowing)
            yield self._between_near_misses()

    def _sensible(self) -> list[Candidate]:
        return [c for c in self.ranked if c.sense > _SENSIBLE and not c.flagged]

    def _rewordings(self) -> list[str]:
        """Nudge the two best sensible sentences towards the input that each is further from."""
        pairs = [(c.text, self._pair[c.position.miss < 0]) for c in self._sensible()]
        return [
            text
            for sentence, towards in self._untried(pairs, 2)
            for text in self._proposer.rewordings(
                sentence, towards, self._pair, self._effort.fills // 2
            )
        ]

    def _between_near_misses(self) -> list[str]:
        lefts = [c.text for c in self._sensible() if c.position.miss < 0]
        rights = [c.text for c in self._sensible() if c.position.miss > 0]
        proposer, effort, texts = self._proposer, self._effort, []
        for pair in self._untried([*product([*lefts, self._pair[0]], [*rights, self._pair[1]])], 1):
            texts += proposer.blends(proposer.blender(*pair), 0.5, effort.blends)
            texts += proposer.written(*pair, 0.5, effort.beams)
        return texts

    def _untried(self, pairs: Sequence[Pair], limit: int) -> list[Pair]:
        chosen = [pair for pair in pairs if pair not in self._tried][:limit]
        self._tried.update(chosen)
        return chosen

    def _screen(self, proposals: Sequence[str]) -> None:
        fresh = {paper_form(text): text for text in reversed(proposals)}
        texts = [text for form, text in fresh.items() if form not in self._seen]
        self._seen.update(fresh)
        if not texts:
            return
        view = self._view
        scores = view.rough.between(texts, self._pair).tolist()
        # Text from another domain looks suspect as it comes; only what is added to that counts.
        faulty_input, unnatural_input = map(max, zip(*map(view.faults, self._pair), strict=True))
        for text, (to_start, to_end) in zip(texts, scores, strict=True):
            faulty, unnatural = view.faults(text)
            rough = Position(to_start, to_end, self._rough_se, self._at, _ROUGH_ERROR)
            flagged = faulty > max(view.threshold, faulty_input)
            unnatural -= max(unnatural_input, 0) / 2
            repeats = echoes(text, self._pair)
            self._screened.append(Candidate(text, flagged, unnatural, repeats, rough, rough))

    def weigh(self, limit: int) -> None:
        """Move the most promising screened candidates into `ranked`."""
        self._screened.sort(key=lambda candidate: -candidate.merit)
        chosen, self._screened = self._screened[:limit], self._screened[limit:]
        if not chosen:
            return
        texts = [candidate.text for candidate in chosen]
        if self._input_likelihood is None:
            *likelihoods, first, second = self._proposer.log_likelihoods([*texts, *self._pair])
            self._input_likelihood = (first + second) / 2
        else:
            likelihoods = self._proposer.log_likelihoods(texts)
        for candidate, likelihood in zip(chosen, likelihoods, strict=True):
            candidate.fluency = likelihood - self._input_likelihood
        if self._view.fine is not self._view.rough:
            *scores, (_, se) = self._view.fine.between([*texts, self._pair[0]], self._pair).tolist()
            for candidate, (to_start, to_end) in zip(chosen, scores, strict=True):
                candidate.position = Position(to_start, to_end, se, self._at, _FINE_ERROR)
        self.ranked = sorted(self.ranked + chosen, key=lambda candidate: -candidate.merit)
