"""Pairs that nothing was tuned on."""

from collections.abc import Sequence
from pathlib import Path

from textmorph.storage import ASSETS, TEST_PAIRS
from textmorph.tables import read_all


def short_pairs() -> list[Sequence[str]]:
    """The test set's 500, then 500 from the sample corpus."""
    sample = (ASSETS / "sample.txt").read_text().splitlines()
    neighbours = zip(sample[:3000:6], sample[3::6], strict=False)
    return [*read_all(TEST_PAIRS, ("start", "end")), *neighbours]


def long_pairs() -> list[Sequence[str]]:
    """News, science and chat of up to 40 words."""
    return [*read_all(Path(__file__).with_name("domains.tsv"), ("start", "end"))]
