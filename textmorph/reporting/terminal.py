"""Results for the terminal. All text is printed as `Text`, so none of it is read as markup."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path

from rich import box, table
from rich.console import Console
from rich.text import Text

from textmorph.reporting import examples, paper
from textmorph.reporting.changes import changed_words
from textmorph.reporting.results import Column, Row, Table, run_tables, scores_table, trial_notes
from textmorph.reporting.runs import COPY, Record, Run, System, comparable_systems, read_run

SIGNIFICANCE = 0.05

_Line = tuple[list[str], str]  # cells and style

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LEAST_LABEL_WIDTH = 8
_UNITS = (
    "All but PPL are in percent. +/- is the wider side of the 95% bootstrap interval of the "
    "figure above it."
)


def print_runs(runs: Sequence[Path]) -> None:
    """One table for all the runs, Table 7, a few morphs, and where the files are."""
    console, finished = _console(), [read_run(run) for run in runs]
    if systems := comparable_systems(finished):
        for results in run_tables(systems):
            _print_table(console, results, warnings=trial_notes(systems))
        _print_footer(console, systems[0].summary["signature"])
        _print_examples(console, systems)
    console.print()
    for run in finished:
        _print_files(console, run, [s.label for s in systems if s.run is run and s.name != COPY])


def print_scores(systems: Mapping[str, Record], tests: Mapping[str, Record] | None = None) -> None:
    """What `Scorer.score` or `score_paths` gave. `tests` are paired tests against the first."""
    console, first = _console(), next(iter(systems))
    results = scores_table(systems, systems[first]["signature"])
    if tests:
        results.notes.append(
            f"* marks a real difference from {first} (paired permutation test, "
            f"p < {SIGNIFICANCE}). A difference without it may be chance."
        )
    _print_table(console, results, tests=tests)
    _print_footer(console, systems[first]["signature"])


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal obeys none."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], text)


def print_path(path: Sequence[str]) -> None:
    console = Console(soft_wrap=True)
    for previous, sentence in pairwise([path[0], *path]):
        console.print(highlighted(previous, sentence))


def highlighted(previous: str, current: str) -> Text:
    pieces = changed_words(previous, current)
    return Text().join(_text(piece, "bold cyan" * changed) for piece, changed in pieces)


def _console() -> Console:
    # In a notebook, rich would make a separate output of every line.
    return Console(markup=False, emoji=False, highlight=False, force_jupyter=False)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _print_table(
    console: Console,
    results: Table,
    warnings: Sequence[str] = (),
    tests: Mapping[str, Record] | None = None,
) -> None:
    def lines(rows: Sequence[Row]) -> list[_Line]:
        return [line for row in rows for line in _lines(row, results.columns, tests or {})]

    body, judged = lines(results.rows), lines(results.judge_rows)
    if judged:
        body += [([""], ""), (["2nd judge"], "bold"), *judged]
    grid = _grid([column.title for column in results.columns], body, console.width)
    console.print()
    console.print(_text(results.title, "bold"))
    for warning in warnings:
        console.print(_text(warning, "yellow"))
    console.print(grid, crop=False)
    console.print()
    for note in results.notes:
        console.print(_text(note, "dim"))


def _grid(titles: Sequence[str], body: Sequence[_Line], room: int) -> table.Table:
    """Rich would cut figures to fit. Here labels fold, and past that the table is too wide."""
    label_width, *widths = (
        max(_text(cell).cell_len for cell in column)
        for column in zip_longest(["", *titles], *(cells for cells, _ in body), fillvalue="")
    )
    if label_width + sum(widths) + 2 * len(widths) <= room:
        widths = [width + 1 for width in widths]
    figures_width = sum(widths) + len(widths)  # a space divides the columns
    label_width = min(label_width, max(room - figures_width, _LEAST_LABEL_WIDTH))
    grid = table.Table(
        table.Column(width=label_width, overflow="fold"),
        *(table.Column(t, width=w, justify="right") for t, w in zip(titles, widths, strict=True)),
        width=label_width + figures_width,
        box=box.SIMPLE_HEAD,
        padding=0,
        show_edge=False,
    )
    for cells, style in body:
        grid.add_row(*map(_text, cells), style=style)
    return grid


def _lines(row: Row, columns: Sequence[Column], tests: Mapping[str, Record]) -> list[_Line]:
    values, margins, p_values = [], [], []
    for column in columns:
        value, interval = row.value(column), row.interval(column)
        p = tests.get(row.label, {}).get(row.key(column), {}).get("p")
        margin = (
            max(abs(end - value) for end in interval) if interval and value is not None else None
        )
        values.append(_number(value))
        margins.append(_number(margin))
        p_values.append("" if p is None else "*" * (p < SIGNIFICANCE) + f"{p:.3f}".lstrip("0"))
    if row.kind == "paper":
        return [([f"paper {row.label}", *values], "italic magenta")]
    lines = [([row.label, *values], ""), (["  +/-", *margins], "dim")]
    return [*lines, (["  p", *p_values], "cyan")] if any(p_values) else lines


def _number(value: float | None) -> str:
    if value is None:
        return ""
    # The nudge rounds the paper's 13.95 to 14.0, although the nearest float lies below it.
    return f"{value + 1e-9:.1f}" if abs(value) < 1000 else f"{value:.0f}"


def _print_footer(console: Console, signature: str) -> None:
    console.print(_text(_UNITS, "dim"))
    console.print(_text(f"Signature: {signature}", "dim"), soft_wrap=True)


def _print_examples(console: Console, systems: Sequence[System]) -> None:
    targets = paper.TABLE_6_SE
    paths = examples.path_examples(systems, targets)
    for example in paths or examples.middle_examples(systems, targets):
        morphs = {
            label: row["path"] if paths else [row["start"], row["middle"], row["end"]]
            for label, row in example.rows.items()
        }
        start, *_, end = next(iter(morphs.values()))
        grid = table.Table.grid(padding=(0, 2))
        grid.add_column(overflow="fold", style="dim")
        grid.add_column(overflow="fold")
        grid.add_row("start", _text(start, "bold"))
        for label, path in morphs.items():
            steps = [highlighted(*step) or Text("(empty)", "dim") for step in pairwise(path[:-1])]
            grid.add_row(_text(label), Text("\n").join(steps))
        grid.add_row("end", _text(end, "bold"))
        console.print(Text(f"\nA morph at SE {example.se:.2f}", "bold"))
        console.print(grid)


def _print_files(console: Console, run: Run, labels: Sequence[str]) -> None:
    name = ", ".join(labels) or run.record["name"]
    if not run.record["systems"]:
        figures = run.record["validation"].items()
        listed = ", ".join(f"{key}={v:.4g}" for key, v in figures if isinstance(v, int | float))
        console.print(_text(f"{name} on validation data: {listed}"))
        if run.note:
            console.print(_text(run.note, "yellow"))
    # A path that rich had wrapped could be neither clicked nor copied.
    console.print(_text(f"{name}: {run.folder}"), soft_wrap=True)
    if (report := run.folder / "report.html").exists():
        console.print(_text(f"  report: {report}", "dim"), soft_wrap=True)
