"""How a triplet is laid out for GPT-2: `<eos> start \\n end \\n cue middle <eos>`.

Sentences are encoded on their own and hold no line break, so no text can pass for a separator.
"""

from collections.abc import Sequence
from pathlib import Path

from textmorph.pretrained import load_tokenizer
from textmorph.text import plain

PAPER_CUE = "Middle:"
# BERTScore to the end minus BERTScore to the start, and the cue that asks for it.
LEAN_CUES = {-0.3: "Start:", -0.1: "Before:", 0.0: "Middle:", 0.1: "After:", 0.3: "End:"}


def lean_cue(lean: float) -> str:
    return LEAN_CUES[min(LEAN_CUES, key=lambda level: abs(level - lean))]


class Prompts:
    def __init__(self, model: str | Path) -> None:
        self.tokenizer = load_tokenizer(model)
        self.eos: int = self.tokenizer.eos_token_id
        self.line_break: int = self.tokenizer.convert_tokens_to_ids("\u010a")  # the byte 0x0a

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(plain(text), add_special_tokens=False)

    def decode(self, ids: Sequence[int]) -> str:
        return plain(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def prompt(self, start: str, end: str, cue: str = PAPER_CUE) -> list[int]:
        lines = [*self.encode(start), self.line_break, *self.encode(end), self.line_break]
        return [self.eos, *lines, *self.encode(cue)]

    def answer(self, middle: str) -> list[int]:
        return [*self.encode(middle), self.eos]


def length_cap(*sentences: Sequence[int]) -> int:
    """A middle has no reason to be much longer than the longer input."""
    return max(map(len, sentences)) * 5 // 4 + 8
