"""The paper's training data: the autoencoder's middles, through the filters of section 5.2."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textmorph.data.pairs import by_interval, quota
from textmorph.morphing.generator import Generator
from textmorph.scoring.bertscore import Similarity
from textmorph.text import paper_form

FILTERS = ("perplexity", "grammar", "sme", "dif")


class Triplet(NamedTuple):
    start: str
    middle: str
    end: str
    se: float
    lean: float  # BERTScore of the middle to the end, minus that to the start


def filter_triplets(
    pairs: Sequence[tuple[str, str, float]],
    generator: Generator,
    perplexity: Callable[[str], float],
    flags: Callable[[Sequence[str]], list[bool]],
    similarity: Similarity,
    max_ppl: float,
    max_dif: float,
    min_gain: float,
) -> tuple[list[Triplet], dict[str, int]]:
    """The triplets that pass, and how many each filter removed. The cheapest filter goes first."""
    middles = generator.write([(start, end) for start, end, _ in pairs])
    written = [
        Triplet(start, paper_form(middle.text), end, se, 0.0)
        for (start, end, se), middle in zip(pairs, middles, strict=True)
    ]
    fluent = [t for t in written if t.middle and perplexity(t.middle) < max_ppl]
    distinct = list(dict.fromkeys(t.middle for t in fluent))
    flagged = dict(zip(distinct, flags(distinct), strict=True))
    correct = [t for t in fluent if not flagged[t.middle]]
    closer = [
        triplet._replace(lean=to_end - to_start)
        for triplet, (to_start, to_end) in zip(correct, to_ends(correct, similarity), strict=True)
        if (to_start + to_end) / 2 > triplet.se + min_gain
    ]
    balanced = [t for t in closer if abs(t.lean) < max_dif]
    left = [len(kept) for kept in (written, fluent, correct, closer, balanced)]
    return balanced, {name: left[n] - left[n + 1] for n, name in enumerate(FILTERS)}


def to_ends(triplets: Sequence[Triplet], similarity: Similarity) -> list[list[float]]:
    """Each middle's similarity to its start and to its end."""
    middles = [t.middle for t in triplets for _ in range(2)]
    ends = [sentence for t in triplets for sentence in (t.start, t.end)]
    return similarity(middles, ends).reshape(-1, 2).tolist()


def even_over_se(triplets: Sequence[Triplet], count: int) -> list[Triplet]:
    bins = by_interval(triplets, lambda triplet: triplet.se)
    return [t for interval, bin_ in enumerate(bins) for t in bin_[: quota(count, interval)]]
