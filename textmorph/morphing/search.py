"""The search for one middle: rounds of proposals, until a candidate is good enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

from textmorph.morphing.blends import Blender
from textmorph.morphing.generator import Pair
from textmorph.morphing.pool import Pool
from textmorph.morphing.proposals import Proposer
from textmorph.morphing.sharing import Job
from textmorph.morphing.yardsticks import View

_CLOSE = 0.62  # inputs this similar rarely have a blend between them
_FRONT_RUNNERS = 2
_FEWEST_BLENDS = 3


@dataclass(frozen=True)
class Effort:
    blends: int
    beams: int  # each way
    fills: int
    shortlist: int  # the most candidates weighed in a round
    enough: Sequence[float]  # for each round, the promise at which to stop


async def search(proposer: Proposer, view: View, effort: Effort, pair: Pair, at: float) -> Pool:
    rough_se = (await view.rough.between(pair[:1], pair[1:])).item()
    pool = Pool(proposer, view, pair, at, rough_se)
    rounds = _Rounds(proposer, pool, effort, pair, at, is_close=rough_se > _CLOSE)
    for enough, proposals in zip(effort.enough, rounds, strict=False):
        await pool.screen(await proposals)
        for limit in (_FRONT_RUNNERS, effort.shortlist - _FRONT_RUNNERS):
            await pool.weigh_contenders(limit)
            if pool.ranked and pool.ranked[0].promise >= enough:
                return pool
    return pool


class _Rounds:
    def __init__(
        self, proposer: Proposer, pool: Pool, effort: Effort, pair: Pair, at: float, is_close: bool
    ) -> None:
        self._proposer, self._pool, self._effort = proposer, pool, effort
        self._pair, self._at, self._is_close = pair, at, is_close
        self._tried: set[Pair] = {pair}

    def __iter__(self) -> Iterator[Job[list[str]]]:
        """Proposals, the likeliest to succeed first. Later ones build on earlier results."""
        proposer, effort, at = self._proposer, self._effort, self._at
        blender = proposer.blender(*self._pair)
        yield self._opening(blender)
        if self._is_close:
            yield proposer.written(*self._pair, at, effort.beams)
            yield proposer.third_words(blender, at, 3 * effort.fills)
        for turn in count():
            yield self._rewordings()
            # Borrowing fewer words leaves the model freer to write something natural.
            ranked = self._pool.ranked
            steer = -0.1 if ranked and ranked[0].position.miss > 0 else 0.1
            borrowing = -0.1 - 0.15 * turn
            yield proposer.written(*self._pair, at + steer * (turn == 0), effort.beams, borrowing)
            yield self._between_near_misses()

    async def _opening(self, blender: Blender) -> list[str]:
        proposer, effort, at = self._proposer, self._effort, self._at
        if self._is_close:
            fills = await proposer.third_words(blender, at, effort.fills)
            return proposer.blends(blender, at, effort.blends) + fills
        # Between distant inputs a blend seldom wins, unless the model had little to say.
        written = await proposer.written(*self._pair, at, effort.beams)
        blends = min(2 * effort.beams - len(written) + _FEWEST_BLENDS, effort.blends)
        return proposer.blends(blender, at, blends) + written

    async def _rewordings(self) -> list[str]:
        """Nudge the two best sensible sentences towards the input that each is further from."""
        pairs = [(c.text, self._pair[c.position.miss < 0]) for c in self._pool.sensible()]
        return [
            text
            for sentence, towards in self._untried(pairs, 2)
            for text in await self._proposer.rewordings(
                sentence, towards, self._pair, self._effort.fills // 2
            )
        ]

    async def _between_near_misses(self) -> list[str]:
        lefts = [c.text for c in self._pool.sensible() if c.position.miss < 0]
        rights = [c.text for c in self._pool.sensible() if c.position.miss > 0]
        proposer, effort, texts = self._proposer, self._effort, []
        for pair in self._untried([*product([*lefts, self._pair[0]], [*rights, self._pair[1]])], 1):
            texts += proposer.blends(proposer.blender(*pair), 0.5, effort.blends)
            texts += await proposer.written(*pair, 0.5, effort.beams)
        return texts

    def _untried(self, pairs: Sequence[Pair], limit: int) -> list[Pair]:
        chosen = [pair for pair in pairs if pair not in self._tried][:limit]
        self._tried.update(chosen)
        return chosen
