"""`textmorph middle` and `textmorph morph`."""

import hashlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from textmorph.atomic import replacing
from textmorph.cli.journal import Journal, journal_for
from textmorph.errors import TextmorphError
from textmorph.lines import located
from textmorph.options import short_path_notice
from textmorph.storage import checkpoint_folder, content_hash, pairs_file, read_manifest
from textmorph.tables import Row, format_header, format_row, read_rows, refuse_overwriting

if TYPE_CHECKING:
    from textmorph.morphing.morpher import Morpher, Scored

Result = dict[str, Any]


def write(options: Namespace) -> int:
    """The exit status is 1 if any row of a file was bad."""
    task = _Task(options)
    if options.pairs or options.output:
        return _write_table(task, options)
    (result,) = task.results([(options.start, options.end)])
    if options.json:
        print(json.dumps(result, ensure_ascii=False))
    elif options.command == "morph":
        _print_path(result["path"])
    else:
        print(*[a["text"] for a in result.get("alternatives", [])] or [result["middle"]], sep="\n")
    return 0


class _Task:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        if options.checkpoint:
            read_manifest(checkpoint_folder(options.checkpoint))
        self.is_morph = options.command == "morph"
        self.is_scored = options.json or (not self.is_morph and options.alternatives > 1)
        self.columns = ["start", "end", "path"] if self.is_morph else ["start", "middle", "end"]
        if options.json:
            self.columns += ["to_start", "to_end", "encoder"]
        if not self.is_morph and options.alternatives > 1:
            self.columns.append("alternatives")

    @cached_property
    def morpher(self) -> "Morpher":
        from textmorph.morphing.morpher import Morpher

        options = self.options
        morpher = Morpher(options.quality, options.checkpoint, options.device, options.seed)
        # What would fail in every row must stop the command instead.
        if not self.is_morph:
            morpher.middles([], options.at)
        if self.is_morph or self.is_scored:
            _ = morpher.encoder
        return morpher

    def fingerprint(self) -> str:
        """Of everything but the input that decides a row's result."""
        settings = vars(self.options) | dict.fromkeys(["pairs", "output", "device", "checkpoint"])
        model = self.options.checkpoint and content_hash(checkpoint_folder(self.options.checkpoint))
        described = repr([settings, model, version("textmorph")])
        return hashlib.sha256(described.encode()).hexdigest()[:8]

    def results(self, pairs: Sequence[tuple[str, str]]) -> list[Result]:
        morpher, options = self.morpher, self.options
        if self.is_morph:
            paths = morpher.paths(pairs, options.steps)
            found = [self._path(path, *pair) for path, pair in zip(paths, pairs, strict=True)]
        elif self.is_scored:
            rankings = morpher.all_alternatives(pairs, options.alternatives, options.at)
            found = [self._scored_middle(ranked) for ranked in rankings]
        else:
            found = [{"middle": text} for text in morpher.middles(pairs, options.at)]
        rows = [row | {"start": s, "end": e} for (s, e), row in zip(pairs, found, strict=True)]
        return [{column: row[column] for column in self.columns} for row in rows]

    def _scored_middle(self, ranked: Sequence["Scored"]) -> Result:
        return asdict(ranked[0]) | {
            "middle": ranked[0].text,
            "encoder": self.morpher.encoder,
            "alternatives": [asdict(scored) for scored in ranked],
        }

    def _path(self, path: list[str], start: str, end: str) -> Result:
        if len(path) < self.options.steps + 2:
            where = f"{start!r} to {end!r}: " if self.options.pairs else ""
            tqdm.write(where + short_path_notice(path, self.options.steps), file=sys.stderr)
        located = self.morpher.locate(path, start, end) if self.options.json else []
        return {
            "path": path,
            "to_start": [scored.to_start for scored in located],
            "to_end": [scored.to_end for scored in located],
            "encoder": self.morpher.encoder,
        }


def _print_path(path: Sequence[str]) -> None:
    lines = [" ".join(sentence.splitlines()) for sentence in path]
    if sys.stdout.isatty():
        from textmorph.reporting.terminal import print_path

        print_path(lines)
    else:
        print(*lines, sep="\n")


def _write_table(task: _Task, options: Namespace) -> int:
    needs_json = task.is_morph or task.is_scored
    suffix = options.output.suffix if options.output else ".jsonl" if needs_json else ".tsv"
    if needs_json and suffix.lower() != ".jsonl":
        raise TextmorphError("Paths, --json and --alternatives need an output ending in .jsonl.")
    header = format_header(task.columns, suffix)
    source = pairs_file(options.pairs) if options.pairs else None
    if options.output:
        refuse_overwriting(options.output, filter(None, [source]))
    rows = (
        read_rows(source, ("start", "end"))
        if source
        else iter([Row(1, (options.start, options.end))])
    )
    rows = chain([next(rows)], rows)  # a fault of the whole file shows before any model loads
    bad_rows = 0

    def lines(journal: Journal | None) -> Iterator[str]:
        nonlocal bad_rows
        yield header
        for row, result in tqdm(_finished(task, rows, journal), unit=" pairs", mininterval=1):
            if problem := row.problem or (
                result.get("problem") and located(source or "", row.line, result["problem"])
            ):
                bad_rows += 1
                tqdm.write(f"error: {problem}", file=sys.stderr)
            yield format_row([result.get(column) for column in task.columns], task.columns, suffix)

    if options.output:
        with (
            journal_for(options.output, task.fingerprint()) as journal,
            replacing(options.output) as file,
        ):
            file.writelines(line.encode() for line in lines(journal))
    else:
        for line in lines(None):
            print(line, end="", flush=True)
    if bad_rows:
        print(f"error: {bad_rows} bad rows have no result; the others are done.", file=sys.stderr)
    return int(bad_rows > 0)


def _finished(
    task: _Task, rows: Iterator[Row], journal: Journal | None
) -> Iterator[tuple[Row, Result]]:
    """Batches start small and double, so results come early and an interruption loses little."""
    size = 1
    for first in rows:
        if journal and (recalled := journal.recall(first.values)) is not None:
            yield first, recalled
            continue
        size = min(2 * size, task.morpher.batch_size)
        batch, fault = [first], None
        try:
            batch.extend(islice(rows, size - 1))
        except TextmorphError as error:  # the rows before an unreadable line are still good
            fault = error
        done = list(zip(batch, _attempt(task, batch), strict=True))
        if journal:
            for row, result in done:
                journal.note(row.values, result)
        yield from done
        if fault:
            raise fault


def _attempt(task: _Task, rows: Sequence[Row]) -> list[Result]:
    """A bad row keeps its place, with no result, and costs the others nothing."""
    pairs = [(row.values[0], row.values[1]) for row in rows]
    blanks: list[Result] = [{"start": start, "end": end} for start, end in pairs]
    try:
        found = iter(
            task.results([p for p, row in zip(pairs, rows, strict=True) if not row.problem])
        )
    except TextmorphError as error:
        if len(rows) == 1:
            return [blanks[0] | {"problem": str(error)}]
        return [result for row in rows for result in _attempt(task, [row])]
    return [blank if row.problem else next(found) for row, blank in zip(rows, blanks, strict=True)]
