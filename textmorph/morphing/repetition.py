"""Repetition in candidates. Language models reward it, and readers do not."""

from collections import Counter
from collections.abc import Sequence

from textmorph.inflections import FUNCTION_WORDS
from textmorph.text import paper_form


def stutters(text: str) -> set[tuple[str, ...]]:
    """One or two words said twice running, and three words said twice anywhere."""
    words = tuple(paper_form(text).split())
    found = {
        words[place : place + size]
        for size in (1, 2)
        for place in range(len(words))
        if words[place : place + size] == words[place + size : place + 2 * size]
    }
    phrases = Counter(zip(words, words[1:], words[2:], strict=False))
    return found | {phrase for phrase, count in phrases.items() if count > 1}


def echoes(text: str, inputs: Sequence[str]) -> int:
    """Repeats of content words beyond those that either input has."""
    ours, *theirs = (Counter(paper_form(sentence).split()) for sentence in (text, *inputs))
    return sum(
        max(count - max(1, *(counts[word] for counts in theirs)), 0)
        for word, count in ours.items()
        if len(word) > 2 and word.isalpha() and word not in FUNCTION_WORDS
    )
