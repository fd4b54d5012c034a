"""Keeping names, numbers and quotes as the user wrote them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from textmorph.morphing.prompts import Prompts
from textmorph.text import tokens

_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"))


class Names:
    def __init__(self, prompts: Prompts) -> None:
        self._encode = prompts.encode
        self.is_common_word = lru_cache(maxsize=4096)(self._is_common_word)

    def _is_common_word(self, word: str) -> bool:
        """GPT-2 numbers tokens by frequency: `Tom` comes before `tom`, `the` before `The`."""
        if word == "I" or word[1:] != word[1:].lower():
            return False
        lower, capital = self._encode(word.lower()), self._encode(word.capitalize())
        return (len(lower), lower[0]) < (len(capital), capital[0])

    def starts_with_common_word(self, text: str, inputs: Sequence[str]) -> bool:
        first = tokens(text)[0]
        return not any(first in tokens(other)[1:] for other in inputs) and self.is_common_word(
            first
        )

    def invents(self, text: str, inputs: Sequence[str]) -> bool:
        """Whether the text has a name, number or symbol that neither input has."""
        known = {token.lower() for sentence in inputs for token in tokens(sentence)}
        for place, token in enumerate(tokens(text)):
            if token.lower() in known or token == "I" or re.fullmatch(r"[.,?!]|'\w+", token):
                continue
            is_name = token[0].isupper() and (place > 0 or not self.is_common_word(token))
            if is_name or not re.fullmatch(r"[A-Za-z]+(?:[-'][a-z]+)*", token):
                return True
        return False

    def splits_a_name(self, text: str, inputs: Sequence[str]) -> bool:
        """Whether a run of capitalised words or numbers is new or cut short: `New Francisco`."""
        runs = [run for sentence in inputs for run in self._name_runs(sentence)]
        parts = {word for run in runs if len(run) > 1 for word in run}
        return any(
            run not in runs and (len(run) > 1 or run[0] in parts) for run in self._name_runs(text)
        )

    def _name_runs(self, text: str) -> list[tuple[str, ...]]:
        words = tokens(text)
        words = words[1:] if self.is_common_word(words[0]) else words
        return [tuple(run) for is_name, run in groupby(words, _is_name_part) if is_name]


def is_closed(text: str) -> bool:
    """Whether quotes and brackets pair up."""
    return text.count('"') % 2 == 0 and all(text.count(a) == text.count(b) for a, b in _BRACKETS)


def _is_name_part(word: str) -> bool:
    return word != "I" and (word[0].isupper() or word[0].isdigit())
