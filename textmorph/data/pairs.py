"""Sentence pairs spread evenly over the SE intervals.

Random pairs almost never score above 0.5. So each shard of the search encodes small groups of
neighbours once, and scores every pair within a group, and random pairs across groups.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from textmorph.data.neighbours import NeighbourIndex
from textmorph.scoring.bertscore import Similarity
from textmorph.scoring.standards import INTERVALS, interval_name, interval_of

ScoredPair = tuple[int, int, float]
Item = TypeVar("Item")

SENTENCES_PER_SHARD = 1500
_SEEDS_TRIED_PER_GROUP = 12


def shard_count(sentences_to_encode: int) -> int:
    return math.ceil(sentences_to_encode / SENTENCES_PER_SHARD)


def search_shard(
    forms: Sequence[str],
    index: NeighbourIndex,
    similarity: Similarity,
    group_size: int,
    random: np.random.Generator,
) -> list[ScoredPair]:
    wanted = min(SENTENCES_PER_SHARD // group_size, len(forms))
    tried = random.choice(len(forms), min(wanted * _SEEDS_TRIED_PER_GROUP, len(forms)), False)
    found = index.nearest(tried, group_size - 1)
    # Two thirds of the groups are the tightest found: the top intervals are the scarce ones.
    tightness = [overlaps.sum() / (group_size - 1) for _, overlaps in found]
    tight, rest = np.split(np.argsort(tightness, kind="stable")[::-1], [2 * wanted // 3])
    chosen = [*tight, *random.permutation(rest)[: wanted - len(tight)]]
    groups = [sorted([int(tried[place]), *found[place][0].tolist()]) for place in chosen]

    members = [member for group in groups for member in group]
    pairs = {pair for group in groups for pair in combinations(group, 2)}
    across = np.sort(random.choice(members, (len(pairs), 2)), axis=1).tolist()
    pairs.update((first, second) for first, second in across if first != second)
    ordered = sorted(pairs)
    scores = similarity([forms[i] for i, _ in ordered], [forms[j] for _, j in ordered])
    flips = random.random(len(ordered)) < 0.5
    return [
        (*(pair[::-1] if flip else pair), round(float(score), 4))
        for pair, score, flip in zip(ordered, scores, flips, strict=True)
    ]


def choose_pairs(
    candidates: Sequence[ScoredPair], count: int, max_uses: int, random: np.random.Generator
) -> list[ScoredPair]:
    """Up to a tenth of `count` from each interval, in the candidates' order. Never padded."""
    uses: Counter[int] = Counter()
    seen = set()
    chosen = []
    places = [
        place for place in random.permutation(len(candidates)).tolist() if candidates[place][2] >= 0
    ]
    bins = by_interval(places, lambda place: candidates[place][2])
    for interval in reversed(range(INTERVALS)):  # scarce intervals get first pick of sentences
        room = quota(count, interval)
        for place in bins[interval]:
            first, second = pair = sorted(candidates[place][:2])
            if room and max(uses[first], uses[second]) < max_uses and (first, second) not in seen:
                seen.add((first, second))
                uses.update(pair)
                chosen.append(place)
                room -= 1
    return [candidates[place] for place in sorted(chosen)]


def quota(count: int, interval: int) -> int:
    return count // INTERVALS + (interval < count % INTERVALS)


def by_interval(items: Iterable[Item], se: Callable[[Item], float]) -> list[list[Item]]:
    bins: list[list[Item]] = [[] for _ in range(INTERVALS)]
    for item in items:
        bins[interval_of(se(item))].append(item)
    return bins


def interleaved(items: Iterable[Item], se: Callable[[Item], float]) -> list[Item]:
    """One from each interval in turn, so that any prefix is as even as the supply allows."""
    ranked = [(rank, item) for bin_ in by_interval(items, se) for rank, item in enumerate(bin_)]
    return [item for _, item in sorted(ranked, key=lambda entry: entry[0])]


def interval_counts(scores: Iterable[float]) -> list[int]:
    return [len(bin_) for bin_ in by_interval(scores, float)]


def describe_shortfall(counts: Sequence[int], wanted: int) -> str:
    short = [
        f"{interval_name(interval)} has {count:,} of {quota(wanted, interval):,}"
        for interval, count in enumerate(counts)
        if count < quota(wanted, interval)
    ]
    return f"short SE intervals: {'; '.join(short)}" if short else "every SE interval is full"
