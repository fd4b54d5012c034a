"""`textmorph score`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from textmorph.errors import TextmorphError
from textmorph.tables import format_header, read_all, read_paths, refuse_overwriting, write_table
from textmorph.text import paper_form

_TRIPLET = ("start", "middle", "end")
Rows = Sequence[Sequence[str]]


def score(options: Namespace) -> None:
    if options.output:
        format_header(_TRIPLET, options.output.suffix)
        refuse_overwriting(options.output, [*options.files, *filter(None, [options.lm])])
    paths = [read_paths(file) for file in options.files]
    are_paths = paths[0] is not None
    if any((found is not None) != are_paths for found in paths):
        raise TextmorphError("Some of these files hold paths and some triplets. Score them apart.")
    systems = _aligned(
        {
            file: found or read_all(file, _TRIPLET, may_be_empty=["middle"])
            for file, found in zip(options.files, paths, strict=True)
        }
    )

    from textmorph.reporting.terminal import print_scores
    from textmorph.scoring.encoders import SECOND_JUDGE
    from textmorph.scoring.scorer import Scorer, records
    from textmorph.scoring.statistics import paired_test, results

    scorer = Scorer(
        options.lm,
        judge=None if options.no_judge else SECOND_JUDGE,
        precision=options.precision,
        device=options.device,
    )
    columns = scorer.measure_systems(list(systems.values()), paths=are_paths)
    measured = dict(zip(systems, columns, strict=True))
    summaries = {name: results(c) | {"signature": scorer.signature} for name, c in measured.items()}
    first, *others = systems
    tests = {name: paired_test(measured[first], measured[name]) for name in others}
    if options.output:
        table = [
            ({"system": name} if others else {}) | record
            for name, rows in systems.items()
            for record in records([_texts(row, are_paths) for row in rows], measured[name])
        ]
        write_table(options.output, list(table[0]), (list(row.values()) for row in table))
    if options.json:
        print(json.dumps({"systems": summaries, "tests": tests} if others else summaries[first]))
    else:
        print_scores(summaries, tests or None)


def _texts(row: Sequence[str], is_path: bool) -> dict[str, Any]:
    if is_path:
        return {"start": row[0], "end": row[-1], "path": list(row)}
    return dict(zip(_TRIPLET, row, strict=True))


def _aligned(systems: dict[str, Rows]) -> dict[str, Rows]:
    """Every file's rows in the order of the first. They must be on the same pairs."""
    (first, reference), *others = systems.items()
    aligned = {first: reference}
    for name, rows in others:
        waiting: dict[tuple[str, str], list[Sequence[str]]] = {}
        for row in reversed(rows):
            waiting.setdefault(_pair(row), []).append(row)
        aligned[name] = [waiting[key].pop() for row in reference if waiting.get(key := _pair(row))]
        if not len(aligned[name]) == len(rows) == len(reference):
            raise TextmorphError(
                f"{first} and {name} are on different pairs: they have {len(reference)} and "
                f"{len(rows)} rows, and share {len(aligned[name])}. Score them one at a time."
            )
    return aligned


def _pair(row: Sequence[str]) -> tuple[str, str]:
    return paper_form(row[0]), paper_form(row[-1])
