"""Triplets whose middle is a real sentence: two others cover its words between them."""

from collections.abc import Sequence

import numpy as np

from textmorph.data.neighbours import NeighbourIndex
from textmorph.data.triplets import Triplet
from textmorph.scoring.bertscore import Similarity

MIDDLES_PER_SHARD = 1000
_MIDDLE_TOKENS = range(4, 26)
_RETRIEVED = 120


def mine(
    middles: np.ndarray,
    forms: Sequence[str],
    texts: Sequence[str],
    index: NeighbourIndex,
    similarity: Similarity,
    random: np.random.Generator,
) -> list[Triplet]:
    """Every triplet with SME > SE. Unbalanced ones are kept: their lean becomes a prompt's cue."""
    found = []
    for middle, others in zip(middles, index.retrieve(middles, _RETRIEVED), strict=True):
        # Choosing among only a few gives loose triplets, which teach the model to write a
        # sensible sentence when no sentence could cover both ends.
        others = random.permutation(others)[: random.choice([8, 30, _RETRIEVED, _RETRIEVED])]
        if len(others) > 1 and len(forms[middle].split()) in _MIDDLE_TOKENS:
            start, end = _covering_pair(index, middle, others)
            found.append((start, middle, end))
    scores = similarity(
        [forms[i] for start, middle, _ in found for i in (start, middle, middle)],
        [forms[i] for start, _, end in found for i in (end, start, end)],
    )
    return [
        Triplet(texts[start], texts[middle], texts[end], se, to_end - to_start)
        for (start, middle, end), (se, to_start, to_end) in zip(
            found, scores.reshape(-1, 3).tolist(), strict=True
        )
        if (to_start + to_end) / 2 > se
    ]


def _covering_pair(index: NeighbourIndex, middle: int, others: np.ndarray) -> tuple[int, int]:
    grams = index.grams[[middle]].indices
    has = index.grams[others][:, grams].toarray()  # [others, the middle's n-grams]
    shared = has.sum(1)
    only = (shared[:, None] - has @ has.T) / len(grams)  # in the row's sentence, not the column's
    coverage = shared[None] / len(grams) + only
    overlap = 2 * shared / (index.sizes[others] + len(grams))
    merit = coverage + np.minimum(only, only.T) / 2 + np.minimum.outer(overlap, overlap)
    first, second = np.triu_indices(len(others), 1)
    best = merit[first, second].argmax()
    return int(others[first[best]]), int(others[second[best]])
