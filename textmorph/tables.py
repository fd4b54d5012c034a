"""Read and write users' pairs, triplets and paths."""

import csv
import io
import json
import math
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textmorph.atomic import replacing
from textmorph.columns import is_json, json_record, parse_json, select
from textmorph.delimited import Record, guarded
from textmorph.errors import TextmorphError
from textmorph.lines import NOT_TEXT, STANDARD_INPUT, display_name, located, peek, read_lines
from textmorph.text import check_sentence, plain

_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class Row:
    """One value for each column asked for; all are empty if the row could not be split."""

    line: int
    values: tuple[str, ...]
    problem: str | None = None


def read_rows(
    path: Path | str, columns: Sequence[str], may_be_empty: Collection[str] = ()
) -> Iterator[Row]:
    """Stream the rows, bad ones included. Only a fault of the whole file raises."""
    record = None
    for record in select(path, read_lines(path), columns):
        yield _checked(path, record, columns, may_be_empty)
    if record is None:
        raise TextmorphError(
            f"{display_name(path)} has no rows. Give rows of {', '.join(columns)}."
        )


def read_all(
    path: Path | str, columns: Sequence[str], may_be_empty: Collection[str] = ()
) -> list[tuple[str, ...]]:
    """Every row's values, or one error that lists the first bad rows."""
    return _all_values(read_rows(path, columns, may_be_empty))


def read_paths(path: Path | str) -> list[list[str]] | None:
    """The `path` lists of a JSON Lines file, or None for a file of another kind."""
    if str(path) == STANDARD_INPUT or Path(path).is_fifo():
        return None  # looking would take the lines away from `read_rows`
    sample, lines = peek(read_lines(path))
    values = (parse_json(text) for _, text in sample if is_json(path, sample))
    if not any(isinstance(value, dict) and isinstance(value.get("path"), list) for value in values):
        return None
    rows = (_path_row(path, number, text) for number, text in lines if text.strip())
    return [list(sentences) for sentences in _all_values(rows)]


def _path_row(path: Path | str, line: int, text: str) -> Row:
    value = parse_json(text)
    steps = value.get("path") if isinstance(value, dict) else None
    if not isinstance(steps, list) or not steps:
        cause = value if isinstance(value, ValueError) else "path must list its sentences."
        return Row(line, (), located(path, line, str(cause)))
    steps = steps * 2 if len(steps) == 1 else steps  # the path between identical inputs
    names = [f"sentence {number} of the path" for number in range(1, len(steps) + 1)]
    return _checked(path, json_record(line, steps, names), names, may_be_empty=set(names[1:-1]))


def _checked(
    path: Path | str, record: Record, columns: Sequence[str], may_be_empty: Collection[str]
) -> Row:
    if record.fault:
        return Row(record.line, ("",) * len(columns), located(path, record.line, record.fault))
    values = tuple(map(plain, record.fields))
    try:
        for column, value in zip(columns, values, strict=True):
            if value or column not in may_be_empty:
                check_sentence(value, column)
    except TextmorphError as error:
        return Row(record.line, values, located(path, record.line, str(error)))
    return Row(record.line, values)


def _all_values(rows: Iterable[Row]) -> list[tuple[str, ...]]:
    rows = list(rows)
    problems = [row.problem for row in rows if row.problem]
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [f"... and {len(problems) - _PROBLEMS_SHOWN:,} more."]
    if problems:
        raise TextmorphError("\n".join(problems))
    return [row.values for row in rows]


def format_header(columns: Sequence[str], suffix: str) -> str:
    """The header with its line end; nothing for JSON Lines."""
    return "" if suffix.lower() == ".jsonl" else format_row(columns, columns, suffix)


def format_row(values: Sequence[object], columns: Sequence[str], suffix: str) -> str:
    """Exactly one line, with its line end."""
    known = [None if isinstance(v, float) and not math.isfinite(v) else v for v in values]
    by_column = dict(zip(columns, known, strict=True))
    match suffix.lower():
        case ".jsonl":
            return json.dumps(by_column, ensure_ascii=False) + "\n"
        case ".tsv":
            # Only a leading quote needs quoting, which keeps the file fit for `cut` and `awk`.
            cells = map(_cell, known)
            return "\t".join(_csv_line([c]) if c.startswith('"') else c for c in cells) + "\n"
        case ".csv":
            return (
                _csv_line(guarded(_cell(v)) if isinstance(v, str) else _cell(v) for v in known)
                + "\n"
            )
    raise TextmorphError(f"Cannot write '{suffix}' files. End the name in .tsv, .csv or .jsonl.")


def _cell(value: object) -> str:
    return "" if value is None else " ".join(NOT_TEXT.sub("\ufffd", str(value)).split())


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write the whole table or, after an error, leave `path` as it was."""
    header = format_header(columns, path.suffix)
    try:
        with replacing(path) as file:
            file.write(header.encode())
            file.writelines(format_row(row, columns, path.suffix).encode() for row in rows)
    except OSError as error:
        raise TextmorphError(f"{path} cannot be written: {error.strerror or error}.") from error


def refuse_overwriting(output: Path, inputs: Iterable[Path | str]) -> None:
    """Stop if `output` is an input, under any name or redirected to standard input."""
    for source in inputs:
        with suppress(OSError):  # a file that is not there cannot be lost
            is_piped = str(source) == STANDARD_INPUT
            status = os.fstat(sys.stdin.fileno()) if is_piped else Path(source).stat()
            if os.path.samestat(output.stat(), status):
                raise TextmorphError(
                    f"The output {output} is also the input ({display_name(source)}). "
                    "Choose another name for the output."
                )
