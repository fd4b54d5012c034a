"""Paths between two sentences: the paper's plain bisection, and one that moves steadily."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from textmorph.morphing.generator import Generator, Pair
from textmorph.text import paper_form

Propose = Callable[[str, str], Awaitable[Mapping[str, float]]]  # sentences, with the cost of each
Matrix = Callable[[Sequence[str]], Awaitable[np.ndarray]]  # the similarity of every two sentences

_SPARE_CANDIDATES = 48
# Each step must gain this much on both sides, so that the order survives a change of precision.
_MIN_PROGRESS = 0.015


def bisect(generator: Generator, pairs: Sequence[Pair], middles: Sequence[str]) -> list[list[str]]:
    """The middle of each half, around the given middles. Repeats are kept, as in the paper."""
    halves = [
        half
        for (start, end), m in zip(pairs, middles, strict=True)
        for half in ((start, m), (m, end))
    ]
    answerable = [half for half in halves if all(half)]
    written = dict(zip(answerable, generator.write(answerable), strict=True))
    quarters = [written[half].text if half in written else "" for half in halves]
    return [
        [start, quarters[2 * row], middles[row], quarters[2 * row + 1], end]
        for row, (start, end) in enumerate(pairs)
    ]


async def steady_path(
    start: str, end: str, steps: int, propose: Propose, matrix: Matrix
) -> list[str]:
    """Up to `steps` sentences, each further from the start and nearer the end than the last.

    Candidates are proposed for the widest gap, the best chain through them is taken, and so on.
    """
    chain, widths = [start, end], [1.0]
    costs: dict[str, float] = {}
    seen = {"", paper_form(start), paper_form(end)}
    explored: set[Pair] = set()
    while len(chain) < steps + 2 or len(explored) < min(steps, 3):
        gaps = [
            (w, gap) for w, gap in zip(widths, pairwise(chain), strict=True) if gap not in explored
        ]
        if not gaps or len(explored) > 2 * steps + 2:
            break
        gap = max(gaps)[1]
        explored.add(gap)
        for sentence, cost in (await propose(*gap)).items():
            if paper_form(sentence) not in seen:
                seen.add(paper_form(sentence))
                costs[sentence] = cost
        between = list(dict.fromkeys([*chain[1:-1], *list(costs)[-_SPARE_CANDIDATES:]]))
        sentences = [start, *between, end]
        similarity = await matrix(sentences)
        order = best_chain(similarity, np.array([costs.get(s, 0.0) for s in sentences]), steps)
        chain = [sentences[index] for index in order]
        widths = [1 - similarity[a, b] for a, b in pairwise(order)]
    return chain


def best_chain(similarity: np.ndarray, costs: np.ndarray, steps: int) -> list[int]:
    """The longest monotone chain from the first sentence to the last, with the smallest steps."""
    to_start, to_end = similarity[0], similarity[-1]
    progress = np.minimum(to_start[:, None] - to_start, to_end - to_end[:, None])  # [from, to]
    span = max(1 - similarity[0, -1], 0.05)
    moves = ((1 - similarity) / span) ** 2 + costs
    moves[progress < _MIN_PROGRESS] = np.inf
    totals, previous = np.where(np.arange(len(costs)) == 0, 0.0, np.inf), []
    longest = 0
    for length in range(1, min(steps + 1, len(costs)) + 1):
        options = totals[:, None] + moves
        previous.append(options.argmin(0))
        totals = options.min(0)
        longest = length if np.isfinite(totals[-1]) else longest
    chain = [len(costs) - 1]
    for sources in reversed(previous[1:longest]):
        chain.append(int(sources[chain[-1]]))
    return [0, *reversed(chain)]
