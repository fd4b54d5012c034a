"""The one evaluator: it measures triplets and paths, whoever wrote them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device
from textmorph.scoring.bertscore import BertScore, Similarity
from textmorph.scoring.detector import Detector
from textmorph.scoring.encoders import PAPER_ENCODER, SECOND_JUDGE, Encoder
from textmorph.scoring.ngram import NgramModel
from textmorph.scoring.standards import GENERAL_DIF, STRICT_DIF
from textmorph.scoring.statistics import results
from textmorph.text import check_sentence, paper_form

Measured = dict[str, np.ndarray]

# Raise this whenever a metric's definition or the text form changes.
_DEFINITIONS = 1


class Checker(Protocol):
    name: str

    def flags(self, sentences: Sequence[str]) -> list[bool]: ...


def similarity_columns(
    triplets: Sequence[Sequence[str]], similarity: Similarity, prefix: str = ""
) -> Measured:
    forms = [[paper_form(sentence) for sentence in triplet] for triplet in triplets]
    firsts = [sentence for start, middle, _ in forms for sentence in (start, middle, middle)]
    seconds = [sentence for start, _, end in forms for sentence in (end, start, end)]
    se, to_start, to_end = similarity(firsts, seconds).reshape(-1, 3).T
    # A copy's other score is SE itself, and must not differ from it by rounding.
    starts, middles, ends = np.array(forms, dtype=object).T
    to_start, to_end = (
        np.where(middles == ends, se, to_start),
        np.where(middles == starts, se, to_end),
    )
    return {
        f"{prefix}se": se,
        f"{prefix}to_start": to_start,
        f"{prefix}to_end": to_end,
        "copy": (middles == starts) | (middles == ends),
        "empty": middles == "",
    }


def records(texts: Sequence[dict[str, Any]], columns: Measured) -> list[dict[str, Any]]:
    """Each row's texts and measurements as plain values, with None where one does not count."""
    lists = {name: column.tolist() for name, column in columns.items()}
    return [
        row | {name: None if v[n] != v[n] else v[n] for name, v in lists.items()}
        for n, row in enumerate(texts)
    ]


def jaccard_distance(first: str, second: str) -> float:
    ours, theirs = set(first.split()), set(second.split())
    return len(ours ^ theirs) / (len(ours | theirs) or 1)


class Scorer:
    """Scores ordinary or tokenised text. Models are loaded when they are first needed.

    `lm` is an ARPA file; without one PPL is left out. `judge=None` leaves out the second judge.
    """

    def __init__(
        self,
        lm: str | Path | None = None,
        *,
        checker: Checker | None = None,
        encoder: Encoder = PAPER_ENCODER,
        judge: Encoder | None = SECOND_JUDGE,
        precision: str = "fp32",
        device: str | torch.device | None = None,
    ) -> None:
        self._lm = None if lm is None else NgramModel(Path(lm))
        self._given_checker, self._encoder, self._judge = checker, encoder, judge
        self._precision, self._device = precision, choose_device(device)

    @cached_property
    def _bertscore(self) -> BertScore:
        return BertScore(self._encoder, self._device, self._precision)

    @cached_property
    def _second_opinion(self) -> BertScore | None:
        return BertScore(self._judge, self._device, self._precision) if self._judge else None

    @cached_property
    def _checker(self) -> Checker:
        return self._given_checker or Detector(device=self._device)

    @property
    def signature(self) -> str:
        """Two results are comparable when their signatures are equal."""
        parts = {
            "textmorph": _DEFINITIONS,
            "encoder": self._encoder,
            "precision": self._bertscore.precision,
            "judge": self._judge or "none",
            "checker": self._checker.name,
            "lm": self._lm.name if self._lm else "none",
            "dif": f"{STRICT_DIF}/{GENERAL_DIF}",
        }
        return "|".join(f"{name}={value}" for name, value in parts.items())

    def similarity(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[float]:
        """The rescaled BERTScore F1 of each pair, computed on the paper's text form."""
        if isinstance(firsts, str) or isinstance(seconds, str):
            raise TextmorphError("similarity takes two lists of sentences.")
        return self._bertscore([*map(paper_form, firsts)], [*map(paper_form, seconds)]).tolist()

    def score(self, triplets: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The metrics of (start, middle, end) triplets, with `intervals`, `n` and `signature`."""
        return results(self.measure(triplets)) | {"signature": self.signature}

    def score_paths(self, paths: Sequence[Sequence[str]]) -> dict[str, Any]:
        """The same for paths, each a list of sentences that includes both ends."""
        return results(self.measure_paths(paths)) | {"signature": self.signature}

    def measure(self, triplets: Sequence[Sequence[str]]) -> Measured:
        """Per-row measurements, as columns. An empty middle fails everything, and is counted."""
        _check(triplets, "triplet", range(3, 4))
        forms = [[paper_form(sentence) for sentence in triplet] for triplet in triplets]
        middles = [middle for _, middle, _ in forms]
        distinct = list(dict.fromkeys(filter(None, middles)))
        flagged = dict(zip(distinct, self._checker.flags(distinct), strict=True))
        columns = similarity_columns(forms, self._bertscore)
        if self._second_opinion:
            columns |= similarity_columns(forms, self._second_opinion, "judge_")
        columns["flagged"] = np.array([flagged.get(middle, True) for middle in middles])
        return columns | self._fluency(forms) | {"form": np.array(middles, dtype=object)}

    def measure_paths(self, paths: Sequence[Sequence[str]]) -> Measured:
        _check(paths, "path", range(2, 10_000))
        forms = [[paper_form(sentence) for sentence in path] for path in paths]
        compared = [
            [*((s, path[0]) for s in path), *((s, path[-1]) for s in path), *pairwise(path)]
            for path in forms
        ]
        firsts, seconds = zip(*(pair for pairs in compared for pair in pairs), strict=True)
        scores = np.split(self._bertscore(firsts, seconds), np.cumsum([*map(len, compared)])[:-1])
        rows = [_path_row(path, row) for path, row in zip(forms, scores, strict=True)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]} | self._fluency(
            forms
        )

    def measure_systems(
        self, systems: Sequence[Sequence[Sequence[str]]], paths: bool = False
    ) -> list[Measured]:
        """Several systems on the same pairs. Interleaving them encodes each input only once."""
        rows = [row for same_pair in zip(*systems, strict=True) for row in same_pair]
        columns = self.measure_paths(rows) if paths else self.measure(rows)
        count = len(systems)
        return [{name: c[n::count] for name, c in columns.items()} for n in range(count)]

    def _fluency(self, paths: Sequence[Sequence[str]]) -> Measured:
        """As in the paper, a row counts only where start and end have more than 2 tokens."""
        if self._lm is None:
            return {}
        ppl, unknown = np.full((2, len(paths)), np.nan)
        for row, (start, *between, end) in enumerate(paths):
            if between and min(len(start.split()), len(end.split())) > 2:
                ppl[row] = np.mean([self._lm.perplexity(sentence) for sentence in between])
                words = " ".join(between)
                unknown[row] = self._lm.unknown_words(words) / (len(words.split()) or 1)
        return {"ppl": ppl, "unknown_words": unknown}


def _path_row(path: Sequence[str], scores: np.ndarray) -> dict[str, Any]:
    to_start, to_end, steps = np.split(scores, [len(path), 2 * len(path)])
    to_inputs = [jaccard_distance(s, end) for s in path[1:-1] for end in (path[0], path[-1])]
    return {
        "path_se": to_start[-1],
        "jd": np.mean([jaccard_distance(*step) for step in pairwise(path)]),
        "jd_to_inputs": np.mean(to_inputs) if to_inputs else np.nan,
        "repeats": np.mean([sentence in path[:n] for n, sentence in enumerate(path)][1:]),
        "monotone": (np.diff(to_start) < 0).all() and (np.diff(to_end) > 0).all(),
        "largest_step": 1 - steps.min(),
    }


def _check(rows: Sequence[Sequence[str]], what: str, sizes: range) -> None:
    if not len(rows):
        raise TextmorphError(f"There is no {what} to score.")
    for number, row in enumerate(rows, start=1):
        if isinstance(row, str) or len(row) not in sizes:
            raise TextmorphError(f"Row {number} is not a {what}: give start, middle and end.")
        for place, sentence in enumerate(row):
            if place in (0, len(row) - 1) or not isinstance(sentence, str) or sentence.strip():
                check_sentence(sentence, f"Sentence {place + 1} of {what} {number}")
