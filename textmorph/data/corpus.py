"""The English sentences of a corpus file: plain lines, Tatoeba's exports or a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from statistics import mode

from textmorph import text
from textmorph.columns import is_json, possible_names, select
from textmorph.delimited import Dialect, fits
from textmorph.errors import TextmorphError
from textmorph.lines import format_suffix, peek, read_lines

_COLUMNS = ("sentence", "text")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_TATOEBA_ROW = re.compile(
    r'("?)\d[\d.e+]*\1([\t,;]) *("?)(?:[a-z]{3,4}|en|\\N)\3 *\2', re.IGNORECASE
)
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
        cause = f"has no usable sentence ({counts})" if skipped else "has no sentences"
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
    sample, lines = peek(line for line in read_lines(path) if line[1].strip())
    if not sample:
        return iter(())
    suffix = format_suffix(path)
    # Further down a plain file, `Text` is a sentence and not a header under a title.
    names = possible_names(path, sample if suffix in _TABLE_SUFFIXES else sample[:1])
    column = next((name for name in _COLUMNS if name in names), None)
    texts = (line for _, line in lines)
    rows = [line.split("\t") for _, line in sample]
    width = mode(map(len, rows))

    starts = [match for _, line in sample if (match := _TATOEBA_ROW.match(line))]
    if 2 * len(starts) >= len(sample) and (not column or names & {"lang", "language"}):
        _, delimiter, quote = starts[0].groups()
        if delimiter == "\t" and not quote:
            return (_tatoeba_entry(line.split("\t")) for line in texts)
        saved_by_spreadsheet = Dialect(delimiter, raw=False).records(lines)
        return (_tatoeba_entry(record.fields) for record in saved_by_spreadsheet)
    if column or is_json(path, sample) or (suffix == ".csv" and width == 1):
        records = select(path, lines, [column or _COLUMNS[0]])
        return (_Skip.MALFORMED if record.fault else record.fields[0] for record in records)
    if width == 1:
        return texts
    english = _english_column(rows, width)
    return (_translation_entry(line.split("\t"), english, width) for line in texts)


def _tatoeba_entry(fields: Sequence[str]) -> str | _Skip:
    """`id, language, text`, and three more fields in `_detailed` files. Quotes are plain text."""
    if not (fits(fields, 3) or fits(fields, 6)):
        return _Skip.MALFORMED
    is_english = fields[1].strip().lower() in ("eng", "en")
    return _unescaped(fields[2]) if is_english else _Skip.OTHER_LANGUAGE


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
