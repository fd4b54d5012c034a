"""The shipped generator: propose many candidates, screen them cheaply, weigh the best with care."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textmorph.morphing.generator import Generator, Middle, Pair
from textmorph.morphing.merit import Candidate, miss
from textmorph.morphing.prompts import Prompts
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.yardsticks import View, Yardsticks
from textmorph.scoring.standards import STRICT_DIF
from textmorph.text import paper_form, plain


@dataclass(frozen=True)
class Effort:
    blends: int
    beams: int  # for each prompt
    fills: int
    shortlist: int  # candidates weighed with care in each round
    rounds: int
    enough: float  # sense times the chance of meeting the strict standard, at which to stop


EFFORTS = {
    "fast": Effort(blends=8, beams=4, fills=8, shortlist=5, rounds=2, enough=0.36),
    "best": Effort(blends=14, beams=6, fills=16, shortlist=8, rounds=5, enough=0.8),
}
_CLOSE = 0.65  # inputs this similar rarely have a blend between them
_ROUGH_ERROR, _FINE_ERROR = 0.07, 0.006


class Ranker(Generator):
    def __init__(self, gpt2: Any, prompts: Prompts, quality: str, seed: int) -> None:
        self.effort = EFFORTS[quality]
        self.yardsticks = Yardsticks(quality, gpt2.device)
        self.proposer = Proposer(gpt2, prompts, self.yardsticks.detector.base, seed)

    def write(self, pairs: Sequence[Pair]) -> list[Middle]:
        return [Middle(self.best(start, end, 0.5)) for start, end in pairs]

    def best(self, start: str, end: str, at: float) -> str:
        """The nearer input, where no other sentence could be made."""
        ranked = self.rank(start, end, at) if paper_form(start) != paper_form(end) else []
        return ranked[0].text if ranked else (start if at <= 0.5 else end)

    def rank(
        self, start: str, end: str, at: float, wanted: int = 1, view: View | None = None
    ) -> list[Candidate]:
        """Candidates, the best first. `wanted` never changes which that is."""
        search = _Search(self, plain(start), plain(end), at, view or self.yardsticks.view())
        for _, proposals in zip(range(self.effort.rounds), search.rounds(), strict=False):
            search.screen(proposals)
            search.weigh(self.effort.shortlist)
            if search.weighed and _worth(search.weighed[0]) >= self.effort.enough:
                break
        first = search.weighed[:1]
        search.weigh(wanted - len(search.weighed))
        return first + [c for c in search.weighed if c not in first]

    def stepping_stones(
        self, start: str, end: str, view: View, only_best: bool
    ) -> dict[str, float]:
        """Sensible sentences between two others, and what the lack of sense in each costs."""
        ranked = self.rank(start, end, 0.5, wanted=1 if only_best else 12, view=view)
        stones = ranked[:1] if only_best else [c for c in ranked if c.broken <= 0]
        return {candidate.text: 0.6 * (1 - candidate.sense) for candidate in stones}


def _worth(candidate: Candidate) -> float:
    return candidate.sense * candidate.chance_within(STRICT_DIF) * (candidate.broken <= 0)


class _Search:
    def __init__(self, ranker: Ranker, start: str, end: str, at: float, view: View) -> None:
        self.effort, self.proposer = ranker.effort, ranker.proposer
        self.threshold = ranker.yardsticks.detector.threshold
        self.start, self.end, self.at, self.view = start, end, at, view
        self.blender = self.proposer.blender(start, end)
        self.seen = {"", paper_form(start), paper_form(end)}
        self.screened: list[Candidate] = []
        self.weighed: list[Candidate] = []
        self.rough_se = float(view.rough.between([start], [end])[0, 0])
        self.input_likelihood: float | None = None

    def rounds(self) -> Iterator[list[str]]:
        """Proposals, the likeliest to succeed first. Later ones are steered by earlier results."""
        proposer, effort, at = self.proposer, self.effort, self.at
        blends = proposer.blends(self.blender, at, effort.blends)
        if self.rough_se > _CLOSE:
            yield blends + proposer.third_words(self.blender, at, effort.fills)
            yield proposer.written(self.start, self.end, at, effort.beams)
            yield proposer.third_words(self.blender, at, 3 * effort.fills)
        else:
            yield blends + proposer.written(self.start, self.end, at, effort.beams)
            steer = -0.1 if self.weighed and self.weighed[0].miss > 0 else 0.1
            yield proposer.written(self.start, self.end, at + steer, effort.beams)
        while True:
            left, right = self._bracket()
            blender = proposer.blender(left, right)
            yield [
                *proposer.blends(blender, 0.5, effort.blends),
                *proposer.third_words(blender, 0.5, effort.fills // 2),
                *proposer.written(left, right, 0.5, effort.beams // 2),
            ]

    def _bracket(self) -> Pair:
        """The best sentences so far on either side of the aim, not tried together before."""
        lefts = [c.text for c in self.weighed if c.miss < 0 and c.sense > 0.5] + [self.start]
        rights = [c.text for c in self.weighed if c.miss > 0 and c.sense > 0.5] + [self.end]
        for pair in ((lefts[0], rights[0]), (lefts[0], self.end), (self.start, rights[0])):
            if "\n".join(pair) not in self.seen:
                self.seen.add("\n".join(pair))
                return pair
        return lefts[min(1, len(lefts) - 1)], rights[min(1, len(rights) - 1)]

    def screen(self, proposals: Sequence[str]) -> None:
        texts = []
        for text in proposals:
            if (form := paper_form(text)) not in self.seen:
                self.seen.add(form)
                texts.append(text)
        if not texts:
            return
        view, inputs = self.view, (self.start, self.end)
        scores = view.rough.between(texts, inputs).tolist()
        # Text from another domain looks suspect as it comes; only what is added to that counts.
        broken_inputs, unnatural_inputs = map(max, zip(*map(view.faults, inputs), strict=True))
        for text, (to_start, to_end) in zip(texts, scores, strict=True):
            broken, unnatural = view.faults(text)
            rough_miss = miss(to_start, to_end, self.at)
            self.screened.append(
                Candidate(
                    text,
                    broken - max(self.threshold, broken_inputs),
                    unnatural - max(unnatural_inputs, 0) / 2,
                    rough_miss,
                    self.rough_se,
                    to_start,
                    to_end,
                    _ROUGH_ERROR,
                    rough_miss,
                )
            )

    def weigh(self, count: int) -> None:
        self.screened.sort(key=lambda candidate: -candidate.merit)
        chosen, self.screened = self.screened[: max(count, 0)], self.screened[max(count, 0) :]
        if not chosen:
            return
        texts, inputs = [candidate.text for candidate in chosen], [self.start, self.end]
        if self.input_likelihood is None:
            *likelihoods, first, second = self.proposer.log_likelihoods([*texts, *inputs])
            self.input_likelihood = (first + second) / 2
        else:
            likelihoods = self.proposer.log_likelihoods(texts)
        for candidate, likelihood in zip(chosen, likelihoods, strict=True):
            candidate.fluency = likelihood - self.input_likelihood
        if self.view.fine is not self.view.rough:
            *scores, (_, se) = self.view.fine.between([*texts, self.start], inputs).tolist()
            for candidate, (to_start, to_end) in zip(chosen, scores, strict=True):
                candidate.se, candidate.to_start, candidate.to_end = se, to_start, to_end
                candidate.miss, candidate.error = miss(to_start, to_end, self.at), _FINE_ERROR
        self.weighed = sorted(self.weighed + chosen, key=lambda candidate: -candidate.merit)
