"""Lines to CSV and TSV records, such that a stray quote costs no other row."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from textmorph.lines import Line

NUMBER_OR_EMPTY = re.compile(r"\s*[-+]?[\d.,]*(?:e[-+]?\d+)?\s*", re.IGNORECASE)

_MAX_LINES_A_RECORD = 20
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# Apostrophes already there count too, so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True)
class Record:
    line: int
    fields: Sequence[str]
    fault: str | None = None


def filled_width(fields: Sequence[str]) -> int:
    """The number of fields without the empty ones that spreadsheets add at the end."""
    return max((count for count, field in enumerate(fields, 1) if field.strip()), default=0)


def fits(fields: Sequence[str], width: int) -> bool:
    return filled_width(fields) <= width <= len(fields)


@dataclass(frozen=True)
class Dialect:
    """`raw` is TSV as Tatoeba and shell tools write it, where a quote is part of the sentence."""

    delimiter: str
    raw: bool

    @classmethod
    def of(cls, delimiter: str, sample: Iterable[Line]) -> "Dialect":
        return cls(delimiter, raw=delimiter == "\t" and not _is_quoted_tsv(sample))

    def records(self, lines: Iterable[Line], width: int | None = None) -> Iterator[Record]:
        """Records that are not blank. One spans lines only if that gives `width` fields."""
        lines = iter(lines)
        ahead: deque[Line] = deque()
        doubtful_line = 0
        while line := ahead.popleft() if ahead else next(lines, None):
            number, text = line
            fields, span = self._parse([text])
            if not span:
                ahead.extend(islice(lines, _MAX_LINES_A_RECORD - 1 - len(ahead)))
                texts = [text, *(following for _, following in ahead)]
                fields, span = self._parse(texts)
                wanted = width or len(fields)
                if not fits(fields, wanted):
                    span = 0
                elif span and self._are_rows(texts[:span], wanted):
                    doubtful_line, span = number + span - 1, 0
                for _ in range(span - 1):
                    ahead.popleft()
            if self.delimiter == "\t":
                fields = self._tsv_fields(text, fields, span, width)
            elif span and number != doubtful_line:
                fields = [_unguarded(field) for field in fields]
            else:
                yield Record(number, (), self._fault(text))
                continue
            if filled_width(fields):
                yield Record(number, fields)

    def _parse(self, texts: list[str]) -> tuple[list[str], int]:
        """The first record and the number of lines it takes, which is 0 if it is malformed."""
        reader = csv.reader(
            (text.rstrip(" ") + "\n" for text in texts),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return [], 0

    def _are_rows(self, texts: list[str], width: int) -> bool:
        """Whether the lines could just as well be rows with a stray quote each."""
        without_prose = (re.sub("[,;] ", "", text) for text in texts)
        first, *others = (text.count(self.delimiter) + 1 >= width for text in without_prose)
        return first and any(others)

    def _tsv_fields(self, text: str, parsed: list[str], span: int, width: int | None) -> list[str]:
        literal = text.split("\t")
        quotes_hide_a_tab = width and fits(parsed, width) and not fits(literal, width)
        if span > 1 or (span and quotes_hide_a_tab):
            return parsed
        return [self._unquoted(field) for field in literal]

    def _unquoted(self, field: str) -> str:
        match = _QUOTED.fullmatch(field)
        return (
            match[1].replace('""', '"') if match and ('""' in match[1] or not self.raw) else field
        )

    def _fault(self, text: str) -> str:
        if len(text) > csv.field_size_limit():
            return f"the row is too long ({len(text):,} characters)."
        return 'a quote (") has no partner. Put the field in quotes and double the quotes in it.'


def _is_quoted_tsv(sample: Iterable[Line]) -> bool:
    """Whether quotes wrap fields as a program adds them: on all, on commas or on other quotes."""
    cells = (cell for _, text in sample for cell in text.split("\t"))
    fields = [cell for cell in cells if not NUMBER_OR_EMPTY.fullmatch(cell)]
    quoted = [field for field in fields if '"' in field]
    if not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    with_commas = [field for field in fields if "," in field]
    return quoted in (fields, with_commas) or any('""' in field[1:-1] for field in quoted)


def guarded(field: str) -> str:
    """The field with the apostrophe that keeps a spreadsheet from running it as a formula."""
    return "'" + field if _FORMULA.match(field) else field


def _unguarded(field: str) -> str:
    return field.removeprefix("'") if _FORMULA.match(field) else field
