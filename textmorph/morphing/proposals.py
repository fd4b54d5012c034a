"""Where candidates come from: the fine-tuned GPT-2, blends of the inputs, and filled slots."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from textmorph.morphing.blends import Blender
from textmorph.morphing.names import Names, is_closed, splits_a_name
from textmorph.morphing.prompts import Prompts, lean_cue, length_cap
from textmorph.morphing.slots import SlotFiller
from textmorph.morphing.tree import beam_search, log_likelihoods

# The model never saw longer sentences; blends serve those.
_MAX_GENERATED_TOKENS = 64


class Proposer:
    def __init__(self, gpt2: Any, prompts: Prompts, masked_lm: str, seed: int) -> None:
        self._gpt2, self._prompts, self._masked_lm, self._seed = gpt2, prompts, masked_lm, seed
        self._names = Names(prompts)

    @cached_property
    def _slot_filler(self) -> SlotFiller:
        return SlotFiller(self._masked_lm, self._gpt2.device, self._gpt2.dtype)

    def blender(self, start: str, end: str) -> Blender:
        pair = (start, end)
        return Blender(*pair, [self._names.starts_with_common_word(text, pair) for text in pair])

    def written(self, start: str, end: str, leans: Sequence[float], beams: int) -> list[str]:
        """Beams for each lean, from the start to the end and the other way round in turn."""
        prompts = self._prompts
        cap = length_cap(prompts.encode(start), prompts.encode(end))
        if cap > _MAX_GENERATED_TOKENS or not leans:
            return []
        rows = [
            prompts.prompt(end, start, lean_cue(-lean))
            if turn % 2
            else prompts.prompt(start, end, lean_cue(lean))
            for turn, lean in enumerate(leans)
        ]
        texts = map(prompts.decode, beam_search(self._gpt2, rows, beams, prompts.eos, cap))
        return [
            text
            for text in _intact(texts, start, end)
            if not self._names.invents(text, (start, end))
        ]

    def blends(self, blender: Blender, at: float, count: int) -> list[str]:
        """Those whose word overlaps promise most. Whole edits break grammar less than splices."""
        inputs = blender.inputs

        def promise(text: str) -> float:
            lean, overlap = blender.lean(text)
            return abs(lean - (2 * at - 1) * 2 * (1 - overlap)) - overlap / 2

        edits = dict.fromkeys(_intact(blender.edits(self._seed), *inputs))
        splices = [text for text in dict.fromkeys(blender.splices()) if text not in edits]
        costs = {text: promise(text) for text in edits if text not in inputs}
        costs |= {text: promise(text) + 0.1 for text in _intact(splices, *inputs)}
        return sorted(costs, key=costs.__getitem__)[:count]

    def third_words(self, blender: Blender, at: float, count: int) -> list[str]:
        """For inputs too close for any blend to lie between them."""
        inputs = blender.inputs
        fills = [
            text
            for text in self._slot_filler.fills(blender, count)
            if blender.swaps_a_name or not self._names.invents(text, inputs)
        ]
        return [*blender.numbers_between(at), *_intact([*fills, *blender.joins()], *inputs)]

    def log_likelihoods(self, sentences: Sequence[str]) -> list[float]:
        """Under the model as a plain language model: as the first line of a prompt."""
        prompts = self._prompts
        rows = [[prompts.eos, *prompts.encode(text), prompts.line_break] for text in sentences]
        return log_likelihoods(self._gpt2, [row[: self._gpt2.config.n_positions] for row in rows])


def _intact(texts: Iterable[str], *inputs: str) -> list[str]:
    must_close = all(map(is_closed, inputs))
    return [
        text
        for text in texts
        if text and (is_closed(text) or not must_close) and not splits_a_name(text, inputs)
    ]
