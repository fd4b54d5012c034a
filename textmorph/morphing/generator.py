"""What every model is to the evaluator, the path builder and the command line."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from textmorph.batching import similar_lengths
from textmorph.text import ordinary, paper_form, plain

Pair = tuple[str, str]

_PAIR_CHARACTERS = 120  # of a usual pair; longer ones go in smaller batches


@dataclass(frozen=True)
class Middle:
    text: str
    capped: bool = False  # the model was stopped at the length limit


class Generator(ABC):
    batch_size = 1

    @abstractmethod
    def write(self, pairs: Sequence[Pair]) -> list[Middle]:
        """One middle a pair, ordinary text in and out. No pair affects another's result."""


class CopyStart(Generator):
    """The baseline that shows how far the metrics can be gamed."""

    def write(self, pairs: Sequence[Pair]) -> list[Middle]:
        return [Middle(start) for start, _ in pairs]


class BatchGenerator(Generator):
    """A model that decodes many pairs at once, in the paper's text form unless it is `cased`."""

    batch_size = 512
    cased = False

    @abstractmethod
    def write_batch(self, pairs: Sequence[Pair]) -> list[Middle]: ...

    def write(self, pairs: Sequence[Pair]) -> list[Middle]:
        prepare = plain if self.cased else paper_form
        inputs = [(prepare(start), prepare(end)) for start, end in pairs]
        distinct = list(dict.fromkeys(inputs))
        sizes = [len(start) + len(end) + _PAIR_CHARACTERS // 4 for start, end in distinct]
        written: dict[Pair, Middle] = {}
        for indices in similar_lengths(sizes, self.batch_size * _PAIR_CHARACTERS):
            batch = [distinct[index] for index in indices]
            written.update(zip(batch, self.write_batch(batch), strict=True))
        middles = [written[pair] for pair in inputs]
        if self.cased:
            return middles
        return [
            Middle(ordinary(middle.text, like=pair), middle.capped)
            for middle, pair in zip(middles, pairs, strict=True)
        ]
