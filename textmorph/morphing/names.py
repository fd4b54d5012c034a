"""Keeping names, numbers and quotes as the user wrote them."""

import re
from collections.abc import Sequence

from textmorph.morphing.prompts import Prompts
from textmorph.text import tokens

_BRACKETS = ("()", "[]", "{}")


class Names:
    def __init__(self, prompts: Prompts) -> None:
        self._encode = prompts.encode

    def is_common_word(self, word: str) -> bool:
        """GPT-2 numbers its tokens by frequency, so `Tom` comes before `tom`, `the` before `The`."""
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


def is_closed(text: str) -> bool:
    """Whether quotes and brackets pair up."""
    return text.count('"') % 2 == 0 and all(text.count(a) == text.count(b) for a, b in _BRACKETS)


def splits_a_name(text: str, inputs: Sequence[str]) -> bool:
    """Whether capitalised words or numbers now stand together that did not: `New Francisco`."""
    joined = " \n ".join(" ".join(tokens(sentence)) for sentence in inputs)
    words = tokens(text)[1:]
    return any(
        _is_name_part(a) and _is_name_part(b) and f"{a} {b}" not in joined
        for a, b in zip(words, words[1:], strict=False)
    )


def _is_name_part(word: str) -> bool:
    return word != "I" and (word[0].isupper() or word[0].isdigit())
