"""Finding the sentences that share the most words and word pairs, without comparing all pairs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np
from scipy import sparse

# An n-gram in more sentences than this does not retrieve, which bounds the cost of a query.
_MAX_POSTINGS = 2000


class NeighbourIndex:
    def __init__(self, forms: Sequence[str]) -> None:
        ids: defaultdict[Sequence[str], int] = defaultdict(count().__next__)
        columns: list[int] = []
        offsets = [0]
        for form in forms:
            words = form.split()
            grams = dict.fromkeys([*words, *pairwise(["", *words, ""])])
            columns.extend(ids[gram] for gram in grams)
            offsets.append(len(columns))
        self.grams = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets))
        self.sizes = np.diff(offsets)
        postings = np.bincount(columns)
        # Rarer n-grams count a little more, so that they break ties.
        weights = np.where(postings <= _MAX_POSTINGS, 1 + 1 / np.log2(2 + postings), 0)
        self._postings = (self.grams @ sparse.diags_array(weights, dtype=np.float32)).T.tocsr()

    def retrieve(self, queries: np.ndarray, limit: int) -> list[np.ndarray]:
        """For each query, up to `limit` other sentences that share its less common n-grams."""
        shared = self.grams[queries] @ self._postings
        found = []
        for query, (begin, end) in zip(queries, pairwise(shared.indptr), strict=True):
            others = shared.indices[begin:end]
            scores = shared.data[begin:end] / (self.sizes[others] + self.sizes[query])
            if len(others) > limit:
                others = others[np.argpartition(-scores, limit)[: limit + 1]]
            found.append(np.sort(others[others != query]))
        return found

    def nearest(self, queries: np.ndarray, limit: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Neighbours and their Dice overlaps with the query, closest first."""
        found = self.retrieve(queries, 2 * limit)
        counts = [len(others) for others in found]
        firsts, seconds = np.repeat(queries, counts), np.concatenate(found)
        shared = self.grams[firsts].multiply(self.grams[seconds]).sum(axis=1)
        overlaps = 2 * shared / (self.sizes[firsts] + self.sizes[seconds])
        ranked = []
        for others, overlap in zip(found, np.split(overlaps, np.cumsum(counts)[:-1]), strict=True):
            order = np.argsort(-overlap, kind="stable")[:limit]
            ranked.append((others[order], overlap[order]))
        return ranked
