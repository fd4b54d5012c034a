"""Find the wanted columns in the lines of a TSV, CSV or JSON Lines file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from textmorph.delimited import NUMBER_OR_EMPTY, Dialect, Record, filled_width, fits
from textmorph.errors import TextmorphError
from textmorph.lines import NOT_TEXT, Line, format_suffix, located, peek
from textmorph.text import plain

_HEADER_WITHIN_ROWS = 10
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*["{].*\]\s*$)')
_USUAL_COLUMN_NAME = re.compile(
    r"(?:start|middle|end|source|target|src|tgt|from|to|first|second|left|right|id"
    r"|sentences?|sent|text|col|column|s(?=\d))(?:[ _]?(?:\d|a|b|sentence|text))?"
)


def select(path: Path | str, lines: Iterator[Line], columns: Sequence[str]) -> Iterator[Record]:
    """Every row, cut down to `columns` or with a fault. A fault of the whole file raises."""
    sample, lines = peek(lines)
    if not sample:
        return iter(())
    if is_json(path, sample):
        return _select_json(path, sample, lines, columns)
    dialects = _dialects(path, sample)
    headers = {dialect: row for dialect in dialects if (row := _header(dialect, sample, columns))}
    if not headers:
        return _select_by_position(path, sample, lines, columns, dialects)

    def fitting_rows(dialect: Dialect) -> int:
        width = filled_width(headers[dialect].fields)
        return sum(fits(record.fields, width) for record in dialect.records(sample, width))

    dialect = max(headers, key=fitting_rows)
    return _select_by_name(path, lines, columns, dialect, headers[dialect])


def is_json(path: Path | str, sample: list[Line]) -> bool:
    suffix = format_suffix(path)
    if suffix in (*_JSON_SUFFIXES, ".csv", ".tsv"):
        return suffix in _JSON_SUFFIXES
    return 2 * sum(bool(_JSON_START.match(text)) for _, text in sample) >= len(sample) > 0


def possible_names(path: Path | str, sample: list[Line]) -> set[str]:
    """What the first rows would name as columns, under any delimiter."""
    if is_json(path, sample):
        values = (parse_json(text) for _, text in sample)
        return {name for value in values if isinstance(value, dict) for name in value}
    rows = (row for dialect in _dialects(path, sample) for row in _top_rows(dialect, sample))
    return {name for row in rows for name in _names(row)}


def parse_json(text: str) -> Any:
    """The value with its keys as column names and its numbers as written, or a ValueError."""
    try:
        return json.loads(text, object_pairs_hook=_json_object, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        return ValueError(f"this is not a line of JSON ({error.msg}: column {error.colno}).")
    except RecursionError:
        return ValueError("the JSON is nested too deeply.")


def json_record(line: int, values: Sequence[object], names: Sequence[str]) -> Record:
    for name, value in zip(names, values, strict=True):
        if value is not None and (not isinstance(value, str) or NOT_TEXT.search(value)):
            return Record(line, (), f"{name} must be one piece of text.")
    return Record(line, [str(value or "") for value in values])


def _json_object(items: list[tuple[str, object]]) -> dict[str, object]:
    """A key given twice holds both values, so it is refused only if it is used."""
    values: dict[str, object] = {}
    for key, value in items:
        name = _name(key)
        values[name] = (values[name], value) if name in values else value
    return values


def _select_json(
    path: Path | str, sample: list[Line], lines: Iterator[Line], columns: Sequence[str]
) -> Iterator[Record]:
    def record(number: int, text: str) -> Record:
        value = parse_json(text)
        if isinstance(value, ValueError):
            return Record(number, (), str(value))
        if isinstance(value, dict) and value.keys() >= set(columns):
            return json_record(number, [value[column] for column in columns], columns)
        if isinstance(value, list) and len(value) == len(columns):
            return json_record(number, value, columns)
        return Record(number, (), f"expected an object with the keys {', '.join(columns)}.")

    first = [record(*line) for line in sample if line[1].strip()]
    if all(row.fault for row in first):
        raise TextmorphError(located(path, first[0].line, f"{first[0].fault} Give one row a line."))
    return (record(number, text) for number, text in lines if text.strip())


def _dialects(path: Path | str, sample: list[Line]) -> list[Dialect]:
    delimiters = ",;\t" if format_suffix(path) == ".csv" else "\t,;"
    return [Dialect.of(delimiter, sample) for delimiter in delimiters]


def _name(field: str) -> str:
    return plain(field).strip('#" ').casefold()


def _names(record: Record) -> list[str]:
    return [_name(field) for field in record.fields[: filled_width(record.fields)]]


def _top_rows(dialect: Dialect, sample: list[Line]) -> Iterator[Record]:
    # Line by line, or a stray quote in a title could hide the header.
    return islice((row for line in sample for row in dialect.records([line])), _HEADER_WITHIN_ROWS)


def _header(dialect: Dialect, sample: list[Line], columns: Sequence[str]) -> Record | None:
    rows = _top_rows(dialect, sample)
    return next((row for row in rows if set(columns) <= set(_names(row))), None)


def _select_by_name(
    path: Path | str,
    lines: Iterator[Line],
    columns: Sequence[str],
    dialect: Dialect,
    header: Record,
) -> Iterator[Record]:
    names = _names(header)
    for column in columns:
        if names.count(column) > 1:
            cause = f"the header names {column} more than once. Rename the others."
            raise TextmorphError(located(path, header.line, cause))
    sample, lines = peek(lines)
    for title in dialect.records(line for line in sample if line[0] < header.line):
        if sum(bool(field.strip()) for field in title.fields) == len(names) > 1:
            yield Record(title.line, (), "a row above the header. Move it down or remove it.")
    positions = [names.index(column) for column in columns]
    for record in dialect.records(
        dropwhile(lambda line: line[0] <= header.line, lines), len(names)
    ):
        picked = _picked(record, positions, len(names))
        repeats = [_name(field) for field in picked.fields] == [*columns] and _names(
            record
        ) == names
        yield Record(record.line, (), "the header is repeated. Remove it.") if repeats else picked


def _select_by_position(
    path: Path | str,
    sample: list[Line],
    lines: Iterator[Line],
    columns: Sequence[str],
    dialects: list[Dialect],
) -> Iterator[Record]:
    dialect = _likeliest(path, sample, dialects, columns)
    records = list(dialect.records(sample))
    if not records:
        return iter(())
    widths = Counter(filled_width(record.fields) for record in records)
    width = max(widths, key=lambda n: (n >= len(columns), widths[n], -n))
    first = next(record for record in records if filled_width(record.fields) == width)
    _refuse_other_header(path, first, columns)

    width = max(width, len(columns))
    rows = [record.fields for record in records if fits(record.fields, width)]
    positions = list(range(width))
    if width > len(columns):
        positions = [i for i in positions if not all(NUMBER_OR_EMPTY.fullmatch(r[i]) for r in rows)]
    if not rows or len(positions) != len(columns):
        cause = first.fault or (
            f"found {_fields(filled_width(first.fields))} and no header. Give rows of "
            f"{', '.join(columns)}, separated by tabs, or add a header with these names."
        )
        raise TextmorphError(located(path, first.line, cause))
    return (_picked(record, positions, width) for record in dialect.records(lines, width))


def _likeliest(
    path: Path | str, sample: list[Line], dialects: list[Dialect], columns: Sequence[str]
) -> Dialect:
    """The dialect whose delimiter is on most lines, not counting where it reads as punctuation."""

    def evidence(dialect: Dialect) -> int:
        not_prose = "" if dialect.delimiter == "\t" else r'(?! [^"]|\d{3}\b)'
        return sum(bool(re.search(dialect.delimiter + not_prose, text)) for _, text in sample)

    def whole_rows(dialect: Dialect) -> int:
        return sum(fits(record.fields, len(columns)) for record in dialect.records(sample))

    best = max(map(evidence, dialects))
    if format_suffix(path) == ".tsv" or (not best and format_suffix(path) != ".csv"):
        return dialects[0]
    tied = [dialect for dialect in dialects if evidence(dialect) == best]
    likeliest, *others = sorted(tied, key=whole_rows, reverse=True)
    if best and others and whole_rows(others[0]) == whole_rows(likeliest):
        if "\t" not in (likeliest.delimiter, others[0].delimiter):
            cause = f"commas or semicolons could part the fields. Add a header: {','.join(columns)}"
            raise TextmorphError(located(path, sample[0][0], cause))
        return next(dialect for dialect in tied if dialect.delimiter == "\t")
    return likeliest


def _refuse_other_header(path: Path | str, first: Record, columns: Sequence[str]) -> None:
    """A header with other names must not pass for a row of sentences."""
    names = [name for name in _names(first) if name]
    has_wanted_name = any(name in columns for name in names) and not any(" " in n for n in names)
    if names and (has_wanted_name or all(map(_USUAL_COLUMN_NAME.fullmatch, names))):
        missing = " or ".join(column for column in columns if column not in names)
        cause = f"the header has no column named {missing}. Name the columns {', '.join(columns)}."
        raise TextmorphError(located(path, first.line, cause))


def _picked(record: Record, positions: list[int], width: int) -> Record:
    if record.fault:
        return record
    if not fits(record.fields, width):
        advice = " Put a sentence that holds the delimiter in quotes." * (
            len(record.fields) > width
        )
        return Record(record.line, (), f"found {_fields(len(record.fields))}, not {width}.{advice}")
    return Record(record.line, [record.fields[position] for position in positions])


def _fields(count: int) -> str:
    return f"{count} field{'s' * (count != 1)}"
