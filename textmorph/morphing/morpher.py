"""The public interface for writing middles and paths."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device
from textmorph.morphing.generator import Pair
from textmorph.morphing.loading import SHIPPED_MORPHER, load_generator
from textmorph.morphing.paths import steady_path
from textmorph.morphing.ranker import Ranker
from textmorph.morphing.yardsticks import Yardsticks
from textmorph.options import QUALITIES, check_at, check_count, short_path_notice
from textmorph.storage import checkpoint_folder
from textmorph.text import check_sentence, paper_form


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
        return Yardsticks(self.quality, self._device)

    @property
    def encoder(self) -> str:
        """What the scores of `alternatives` and `locate` come from."""
        return str(self._yardsticks.encoder)

    @property
    def batch_size(self) -> int:
        """How many pairs `middles` works on at once."""
        return self._generator.batch_size

    def middle(self, start: str, end: str, at: float = 0.5) -> str:
        """The sentence halfway, or the share `at` of the way from start to end."""
        return self.middles([(start, end)], at)[0]

    def middles(self, pairs: Iterable[Pair], at: float = 0.5) -> list[str]:
        pairs = [_checked(pair, number) for number, pair in enumerate(pairs, start=1)]
        check_at(at)
        different = [(start, end) for start, end in pairs if paper_form(start) != paper_form(end)]
        if at == 0.5:
            texts = [middle.text for middle in self._generator.write(different)]
        else:
            ranker = self._aiming()
            texts = [ranker.best(start, end, at) for start, end in different]
        written = dict(zip(different, texts, strict=True))
        return [written.get(pair, pair[0]) for pair in pairs]

    def alternatives(self, start: str, end: str, count: int = 5, at: float = 0.5) -> list[Scored]:
        """Up to `count` middles, the best first. The paper's models write only one."""
        check_count("The number of alternatives", count, least=1)
        _checked((start, end))
        check_at(at)
        if isinstance(self._generator, Ranker) and paper_form(start) != paper_form(end):
            ranked = self._generator.rank(start, end, at, wanted=count)[:count]
            if ranked:
                return [Scored(c.text, c.position.to_start, c.position.to_end) for c in ranked]
        return self.locate([self.middle(start, end, at)], start, end)

    def morph(self, start: str, end: str, steps: int = 3) -> list[str]:
        """The inputs as typed with `steps` sentences between, or fewer and a ShortPathWarning."""
        path = self.path(start, end, steps)
        if len(path) < steps + 2:
            warnings.warn(short_path_notice(path, steps), ShortPathWarning, stacklevel=2)
        return path

    def path(self, start: str, end: str, steps: int = 3) -> list[str]:
        """`morph` without the warning."""
        check_count("The number of steps", steps, least=0)
        _checked((start, end))
        if paper_form(start) == paper_form(end):
            return [start] if start == end else [start, end]
        view = self._yardsticks.view()

        def propose(left: str, right: str) -> dict[str, float]:
            if not isinstance(self._generator, Ranker):
                return {self.middle(left, right): 0.0}
            pair = (left, right)
            costs = self._generator.stepping_stones(pair, view, anchors=pair == (start, end))
            # A single step should be the middle, or else the best alternative that fits.
            return {text: 10.0 * rank for rank, text in enumerate(costs)} if steps == 1 else costs

        return steady_path(start, end, steps, propose, view.fine.matrix)

    def locate(self, sentences: Sequence[str], start: str, end: str) -> list[Scored]:
        """Each sentence's similarity to both ends."""
        scores = self._yardsticks.view().fine.between(sentences, [start, end]).tolist()
        return [Scored(text, *row) for text, row in zip(sentences, scores, strict=True)]

    def _aiming(self) -> Ranker:
        if not isinstance(self._generator, Ranker):
            raise TextmorphError(
                "This checkpoint can only write the sentence halfway. To aim elsewhere, use the "
                "shipped model or one trained with experiment=mined."
            )
        return self._generator


def _checked(pair: Sequence[str], number: int = 1) -> Pair:
    if isinstance(pair, str) or len(pair) != 2:
        raise TextmorphError(f"Pair {number} is not two sentences, a start and an end.")
    where = f" of pair {number}" if number > 1 else ""
    check_sentence(pair[0], f"The start sentence{where}")
    check_sentence(pair[1], f"The end sentence{where}")
    return pair[0], pair[1]
