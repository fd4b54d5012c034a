"""The English sentences of a corpus file: plain lines, Tatoeba's exports or a table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from textmorph import text
from textmorph.errors import TextmorphError
from textmorph.lines import read_lines

_SAMPLE_LINES = 100
_TATOEBA_ROW = re.compile(r"\d+\t(?:[a-z]{3,4}|\\N|)\t")
_TATOEBA_NULL = r"\N"
_ENGLISH_WORD = re.compile(
    r"\b(?:the|you|is|are|it|this|that|and|of|to|he|she|we|they|what|have|my|not|go|(?-i:I))\b",
    re.IGNORECASE,
)


class _Skip(Enum):
    DUPLICATE = "duplicate"
    EMPTY = "empty"
    MALFORMED = "malformed"
    OTHER_LANGUAGE = "other language"
    TOO_LONG = "too long"


@dataclass(frozen=True)
class Corpus:
    """Every row that is not blank is either in `sentences` or counted in `skipped`."""

    sentences: list[str]
    rows: int
    skipped: dict[str, int]


def read_corpus(path: Path) -> Corpus:
    """Sentences in file order; of those with the same paper form, the first."""
    by_form: dict[str, str] = {}
    skipped: Counter[str] = Counter()
    for entry in _entries(path):
        sentence = _checked(entry) if isinstance(entry, str) else entry
        if isinstance(sentence, _Skip):
            skipped[sentence.value] += 1
        elif (form := text.paper_form(sentence)) in by_form:
            skipped[_Skip.DUPLICATE.value] += 1
        else:
            by_form[form] = sentence
    if not by_form:
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.items())
        cause = f"has no usable sentence ({counts})" if skipped else "is empty"
        raise TextmorphError(f"{path} {cause}. Give a file with one English sentence a line.")
    return Corpus(list(by_form.values()), len(by_form) + skipped.total(), dict(skipped))


def _checked(entry: str) -> str | _Skip:
    sentence = text.plain(entry)
    try:
        text.check_sentence(sentence)
    except TextmorphError:
        return _Skip.TOO_LONG if sentence else _Skip.EMPTY
    return sentence


def _entries(path: Path) -> Iterator[str | _Skip]:
    """One entry a row, in the layout that most of the first lines have."""
    rest = (line for _, line in read_lines(path) if line.strip())
    sample = list(islice(rest, _SAMPLE_LINES))
    lines = chain(sample, rest)
    if not sample:
        return lines
    if mode(bool(_TATOEBA_ROW.match(line)) for line in sample):
        return map(_tatoeba_entry, lines)
    width = mode(line.count("\t") + 1 for line in sample)
    if width == 1:
        return lines
    column = _english_column([line.split("\t") for line in sample], width)
    return (_translation_entry(line.split("\t"), column, width) for line in lines)


def _tatoeba_entry(line: str) -> str | _Skip:
    """`id, language, text`, and three more fields in `_detailed` files. Quotes are plain text."""
    if not _TATOEBA_ROW.match(line):
        return _Skip.MALFORMED
    _, language, sentence, *_ = line.split("\t")
    return _unescaped(sentence) if language == "eng" else _Skip.OTHER_LANGUAGE


def _translation_entry(fields: list[str], column: int, width: int) -> str | _Skip:
    """Tatoeba's sentence pairs (`id, text, id, text`) and Anki's (`text, text[, credit]`)."""
    return _unescaped(fields[column]) if len(fields) == width else _Skip.MALFORMED


def _english_column(rows: list[list[str]], width: int) -> int:
    """Pairs are exported in either direction, and nothing in the file says which."""

    def evidence(column: int) -> tuple[int, bool]:
        cells = " ".join(row[column] for row in rows if len(row) == width)
        return len(_ENGLISH_WORD.findall(cells)), any(map(str.isalpha, cells))

    return max(range(width), key=evidence)


def _unescaped(field: str) -> str:
    return "" if field == _TATOEBA_NULL else field.replace("\\\\", "\\")
