"""Where candidates come from: the fine-tuned GPT-2, blends of the inputs, and filled slots."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from textmorph.morphing.blends import Blender
from textmorph.morphing.generator import Pair
from textmorph.morphing.language_model import LanguageModel
from textmorph.morphing.names import Names, is_closed
from textmorph.morphing.prompts import Prompts, lean_cue, length_cap
from textmorph.morphing.repetition import stutters
from textmorph.morphing.slots import SlotFiller
from textmorph.text import MAX_WORDS, plain

# The model never saw longer sentences; blends serve those.
_MAX_GENERATED_TOKENS = 72
_NATS_PER_EXCESS_TOKEN = 3.0
_NATS_PER_IMBALANCE = 6.0


class Proposer:
    def __init__(self, gpt2: LanguageModel, prompts: Prompts, masked_lm: str, seed: int) -> None:
        self._gpt2, self._prompts, self._masked_lm, self._seed = gpt2, prompts, masked_lm, seed
        self._names = Names(prompts)

    @cached_property
    def _slot_filler(self) -> SlotFiller:
        return SlotFiller(self._masked_lm, self._gpt2.device, self._gpt2.dtype)

    def blender(self, start: str, end: str) -> Blender:
        pair = (start, end)
        return Blender(*pair, [self._names.starts_with_common_word(text, pair) for text in pair])

    async def written(
        self, start: str, end: str, at: float, beams: int, borrowing: float = 0.1
    ) -> list[str]:
        """Beams from the start to the end, and from the end to the start."""
        prompts = self._prompts
        ours, theirs = prompts.encode(start), prompts.encode(end)
        if (cap := length_cap(ours, theirs)) > _MAX_GENERATED_TOKENS:
            return []
        lean = 2 * at - 1
        rows = [
            prompts.prompt(start, end, lean_cue(lean)),
            prompts.prompt(end, start, lean_cue(-lean)),
        ]
        steering = _steering({*ours} - {*theirs}, {*theirs} - {*ours}, at, borrowing, prompts.eos)
        answers = await self._gpt2.beam_search(rows, beams, prompts.eos, cap, steering)
        return self._faithful(map(prompts.decode, answers), (start, end))

    async def rewordings(self, sentence: str, towards: str, inputs: Pair, count: int) -> list[str]:
        return self._faithful(await self._slot_filler.rewordings(sentence, towards, count), inputs)

    def _faithful(self, texts: Iterable[str], inputs: Pair) -> list[str]:
        return [t for t in self._intact(texts, inputs) if not self._names.invents(t, inputs)]

    def _intact(self, texts: Iterable[str], inputs: Pair) -> Iterator[str]:
        must_close = all(map(is_closed, inputs))
        allowed = set().union(*map(stutters, inputs))
        return (
            text
            for text in texts
            if 0 < len(plain(text).split()) <= MAX_WORDS
            and (is_closed(text) or not must_close)
            and not self._names.splits_a_name(text, inputs)
            and stutters(text) <= allowed
        )

    def blends(self, blender: Blender, at: float, count: int) -> list[str]:
        """Those whose word overlaps promise most. Whole edits break grammar less than splices."""
        inputs = blender.inputs

        def promise(text: str) -> float:
            lean, overlap = blender.lean(text)
            return abs(lean - (2 * at - 1) * 2 * (1 - overlap)) - overlap / 2

        handicaps = dict.fromkeys(blender.splices(), 0.1) | dict.fromkeys(
            blender.edits(self._seed), 0.0
        )
        ranked = sorted(handicaps, key=lambda text: promise(text) + handicaps[text])
        return list(islice(self._intact((t for t in ranked if t not in inputs), inputs), count))

    async def third_words(self, blender: Blender, at: float, count: int) -> list[str]:
        """For inputs too close for any blend to lie between them."""
        inputs = blender.inputs
        fills = await self._slot_filler.third_words(blender, count)
        fills = fills if blender.swaps_a_name else self._faithful(fills, inputs)
        return [*blender.numbers_between(at), *fills, *self._intact(blender.joins(), inputs)]

    async def log_likelihoods(self, sentences: Sequence[str]) -> list[float]:
        """Under the model as a plain language model: as the first line of a prompt."""
        prompts = self._prompts
        rows = [[prompts.eos, *prompts.encode(text), prompts.line_break] for text in sentences]
        return await self._gpt2.log_likelihoods(rows)


def _steering(
    start_only: set[int], end_only: set[int], at: float, borrowing: float, eos: int
) -> Callable[[list[int]], float]:
    """Left alone, beams are near-copies. Charge for words past a fair share plus `borrowing`."""
    sides = [(start_only, 1 - at), (end_only, at)]

    def penalty(tokens: list[int]) -> float:
        taken = [len(own.intersection(tokens)) for own, _ in sides]
        excess = sum(
            max(count - max((share + borrowing) * len(own), 1), 0)
            for count, (own, share) in zip(taken, sides, strict=True)
        )
        if tokens[-1] != eos:
            return _NATS_PER_EXCESS_TOKEN * excess
        lean = taken[1] / (len(end_only) or 1) - taken[0] / (len(start_only) or 1)
        return _NATS_PER_EXCESS_TOKEN * excess + _NATS_PER_IMBALANCE * abs(lean - (2 * at - 1))

    return penalty
