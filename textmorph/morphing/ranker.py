"""The shipped generator, which proposes many candidates and ranks them."""

from collections.abc import Sequence
from dataclasses import replace

from textmorph.morphing.generator import Generator, Middle, Pair
from textmorph.morphing.language_model import LanguageModel
from textmorph.morphing.merit import Candidate
from textmorph.morphing.prompts import Prompts
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.search import Effort, search
from textmorph.morphing.sharing import for_pairs
from textmorph.morphing.yardsticks import View, Yardsticks
from textmorph.text import same_form, untokenised

# The last rounds of `best` are only for a pair that has no balanced candidate yet.
EFFORTS = {
    "fast": Effort(blends=6, beams=4, fills=8, shortlist=5, enough=[0.25] * 2),
    "best": Effort(blends=8, beams=6, fills=12, shortlist=6, enough=[0.83] * 4 + [0.4] * 3),
}
_STONES = 10
_NONSENSE_COST = 0.6


def nearer_input(start: str, end: str, at: float) -> str:
    """The answer where no other sentence could be made."""
    return start if at <= 0.5 or same_form(start, end) else end


class Ranker(Generator):
    batch_size = 128

    def __init__(self, gpt2: LanguageModel, prompts: Prompts, quality: str, seed: int) -> None:
        self._effort, self._device = EFFORTS[quality], gpt2.device
        self.yardsticks = Yardsticks(quality, gpt2.device)
        self.yardsticks.load(for_ranking=True)
        self._proposer = Proposer(gpt2, prompts, self.yardsticks.detector.base, seed)

    def write(self, pairs: Sequence[Pair]) -> list[Middle]:
        return [Middle(text) for text in self.aimed(pairs, 0.5)]

    def aimed(self, pairs: Sequence[Pair], at: float) -> list[str]:
        async def best(start: str, end: str) -> str:
            ranked = await self.rank(start, end, at)
            return ranked[0].text if ranked else nearer_input(start, end, at)

        return for_pairs(best, pairs, self._device)

    async def rank(self, start: str, end: str, at: float, wanted: int = 1) -> list[Candidate]:
        """Candidates, the best first. `wanted` never changes which that is."""
        if same_form(start, end):
            return []
        return await self._search((start, end), at, wanted, self.yardsticks.view(), self._effort)

    async def stepping_stones(self, pair: Pair, view: View, anchors: bool) -> dict[str, float]:
        """Sensible sentences between two others, best first, and what each one's oddness costs.

        Only the search that `anchors` a path takes full effort: the others need a choice of
        sentences more than one exact middle.
        """
        effort = self._effort if anchors else replace(self._effort, enough=self._effort.enough[:2])
        found = await self._search(pair, 0.5, _STONES, view, effort)
        return {c.text: _NONSENSE_COST * (1 - c.sense) for c in found if not c.flagged}

    async def _search(
        self, pair: Pair, at: float, wanted: int, view: View, effort: Effort
    ) -> list[Candidate]:
        typed = untokenised(pair[0]), untokenised(pair[1])
        pool = await search(self._proposer, view, effort, typed, at)
        first = pool.ranked[:1]
        await pool.lengthen(wanted)
        return first + [candidate for candidate in pool.ranked if candidate not in first]
