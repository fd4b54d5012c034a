"""The public interface for writing middles and paths."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device
from textmorph.morphing.generator import Pair
from textmorph.morphing.loading import SHIPPED_MORPHER, load_generator
from textmorph.morphing.paths import steady_path
from textmorph.morphing.ranker import Ranker, nearer_input
from textmorph.morphing.sharing import ask, for_pairs
from textmorph.morphing.yardsticks import Yardsticks
from textmorph.options import QUALITIES, check_at, check_count, short_path_notice
from textmorph.storage import checkpoint_folder
from textmorph.text import check_sentence, same_form


class ShortPathWarning(UserWarning):
    """Fewer sentences fit between the inputs than were asked for."""


@dataclass(frozen=True)
class Scored:
    """A sentence and its rescaled BERTScores, by the encoder that the quality ranks with."""

    text: str
    to_start: float
    to_end: float


class Morpher:
    """`checkpoint` is any model that `train.py` wrote; the default is the shipped one."""

    def __init__(
        self,
        quality: str = "best",
        checkpoint: str | Path | None = None,
        device: str | None = None,
        seed: int = 0,
    ) -> None:
        if quality not in QUALITIES:
            raise TextmorphError(f"The quality '{quality}' is not one of {', '.join(QUALITIES)}.")
        self.quality, self._device = quality, choose_device(device)
        folder = checkpoint_folder(checkpoint or SHIPPED_MORPHER)
        self._generator = load_generator(folder, self._device, quality, seed)

    @cached_property
    def _yardsticks(self) -> Yardsticks:
        if isinstance(self._generator, Ranker):
            return self._generator.yardsticks
        yardsticks = Yardsticks(self.quality, self._device)
        yardsticks.load(for_ranking=False)
        return yardsticks

    @property
    def encoder(self) -> str:
        """What the scores of `alternatives` and `locate` come from."""
        return str(self._yardsticks.encoder)

    @property
    def batch_size(self) -> int:
        """How many pairs are worth giving at once."""
        return self._generator.batch_size

    def middle(self, start: str, end: str, at: float = 0.5) -> str:
        """The sentence halfway, or the share `at` of the way from start to end."""
        return self.middles([(start, end)], at)[0]

    def middles(self, pairs: Iterable[Pair], at: float = 0.5) -> list[str]:
        pairs = _checked(pairs)
        self._check_aim(at)
        if isinstance(self._generator, Ranker):
            return self._generator.aimed(pairs, at)
        return self._written(pairs)

    def _written(self, pairs: Sequence[Pair]) -> list[str]:
        """By one of the paper's models, which are not asked about identical inputs."""
        different = [pair for pair in pairs if not same_form(*pair)]
        written = dict(zip(different, self._generator.write(different), strict=True))
        return [written[pair].text if pair in written else pair[0] for pair in pairs]

    def alternatives(self, start: str, end: str, count: int = 5, at: float = 0.5) -> list[Scored]:
        """Up to `count` middles, the best first. The paper's models write only one."""
        return self.all_alternatives([(start, end)], count, at)[0]

    def all_alternatives(
        self, pairs: Iterable[Pair], count: int = 5, at: float = 0.5
    ) -> list[list[Scored]]:
        check_count("The number of alternatives", count, least=1)
        self._check_aim(at)
        job = partial(self._alternatives, count=count, at=at)
        return for_pairs(job, _checked(pairs), self._device)

    async def _alternatives(self, start: str, end: str, count: int, at: float) -> list[Scored]:
        if isinstance(self._generator, Ranker):
            ranked = (await self._generator.rank(start, end, at, wanted=count))[:count]
            if ranked:
                return [Scored(c.text, c.position.to_start, c.position.to_end) for c in ranked]
            middles = [nearer_input(start, end, at)]
        else:
            middles = await ask(self._written, [(start, end)])
        return await self._locate(middles, start, end)

    def morph(self, start: str, end: str, steps: int = 3) -> list[str]:
        """The inputs as typed with `steps` sentences between, or fewer and a ShortPathWarning."""
        path = self.path(start, end, steps)
        if len(path) < steps + 2:
            warnings.warn(short_path_notice(path, steps), ShortPathWarning, stacklevel=2)
        return path

    def path(self, start: str, end: str, steps: int = 3) -> list[str]:
        """`morph` without the warning."""
        return self.paths([(start, end)], steps)[0]

    def paths(self, pairs: Iterable[Pair], steps: int = 3) -> list[list[str]]:
        check_count("The number of steps", steps, least=0)
        return for_pairs(partial(self._path, steps=steps), _checked(pairs), self._device)

    async def _path(self, start: str, end: str, steps: int) -> list[str]:
        if same_form(start, end):
            return [start] if start == end else [start, end]
        view = self._yardsticks.view()

        async def propose(left: str, right: str) -> dict[str, float]:
            pair = (left, right)
            if not isinstance(self._generator, Ranker):
                return dict.fromkeys(await ask(self._written, [pair]), 0.0)
            costs = await self._generator.stepping_stones(pair, view, anchors=pair == (start, end))
            # A single step should be the middle, or else the best alternative that fits.
            return {text: 10.0 * rank for rank, text in enumerate(costs)} if steps == 1 else costs

        return await steady_path(start, end, steps, propose, view.fine.matrix)

    def locate(self, sentences: Sequence[str], start: str, end: str) -> list[Scored]:
        """Each sentence's similarity to both ends."""
        if isinstance(sentences, str):
            raise TextmorphError("locate takes a list of sentences.")
        job = partial(self._locate, sentences)
        return for_pairs(job, _checked([(start, end)]), self._device)[0] if sentences else []

    async def _locate(self, sentences: Sequence[str], start: str, end: str) -> list[Scored]:
        scores = (await self._yardsticks.view().fine.between(sentences, [start, end])).tolist()
        return [Scored(text, *row) for text, row in zip(sentences, scores, strict=True)]

    def _check_aim(self, at: float) -> None:
        check_at(at)
        if at != 0.5 and not isinstance(self._generator, Ranker):
            raise TextmorphError(
                "This checkpoint can only write the sentence halfway. To aim elsewhere, use the "
                "shipped model or one trained with experiment=mined."
            )


def _checked(pairs: Iterable[Sequence[str]]) -> list[Pair]:
    checked = []
    for number, pair in enumerate(pairs, start=1):
        if isinstance(pair, str) or len(pair) != 2:
            raise TextmorphError(f"Pair {number} is not two sentences, a start and an end.")
        where = f" of pair {number}" if number > 1 else ""
        check_sentence(pair[0], f"The start sentence{where}")
        check_sentence(pair[1], f"The end sentence{where}")
        checked.append((pair[0], pair[1]))
    return checked
