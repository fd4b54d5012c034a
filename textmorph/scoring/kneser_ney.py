"""Interpolated modified Kneser-Ney 3-grams (Chen and Goodman, 1998), written as an ARPA file."""

from array import array
from collections.abc import Iterable
from itertools import starmap
from pathlib import Path

import numpy as np

from textmorph.errors import TextmorphError

_MARKERS = ("<unk>", "<s>", "</s>")
_UNKNOWN, _START, _END = range(3)
_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)  # lmplz's --discount_fallback
# lmplz gives <unk> one word's share of the uniform distribution, which makes nonsense cheap when
# there are few words. Below this vocabulary size its share stops growing: our one departure.
_MIN_VOCABULARY = 10_000


def write_arpa(sentences: Iterable[str], path: Path) -> None:
    """Estimate a model from sentences in the paper's form, as `lmplz -o 3` does."""
    words, stream = _encode(sentences)
    size = len(words)

    # A bigram's key is first * size + second; a trigram's is its first bigram's row * size + third.
    inside = stream[:-1] != _END
    bigrams, bigram_at, occurrences = np.unique(
        (stream[:-1] * size + stream[1:])[inside], return_inverse=True, return_counts=True
    )
    first, second = np.divmod(bigrams, size)
    continues = second[bigram_at] != _END
    trigrams, trigram_counts = np.unique(
        bigram_at[continues] * size + second[bigram_at[1:][continues[:-1]]], return_counts=True
    )
    prefix, third = np.divmod(trigrams, size)
    suffix = np.searchsorted(bigrams, second[prefix] * size + third)

    # Lower orders count distinct words to the left; nothing precedes <s>, so it keeps raw counts.
    left_words = np.bincount(suffix, minlength=len(bigrams))
    bigram_counts = np.where(first == _START, occurrences, left_words)
    unigram_counts = np.bincount(second, minlength=size)

    p1, _ = _interpolate(unigram_counts, np.zeros(size, dtype=np.int64), 1, _uniform(size))
    p2, backoff1 = _interpolate(bigram_counts, first, size, p1[second])
    p3, backoff2 = _interpolate(trigram_counts, prefix, len(bigrams), p2[suffix])
    p1[_START] = 1.0  # Never predicted; lmplz writes the same placeholder.

    names1 = np.array(words, dtype=object)
    names2 = (names1 + " ")[first] + names1[second]
    names3 = (names2 + " ")[prefix] + names1[third]
    _write(path, [(names1, p1, backoff1), (names2, p2, backoff2), (names3, p3)])


def _encode(sentences: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The vocabulary, and all sentences as one run of ids, each between <s> and </s>."""
    ids = {marker: index for index, marker in enumerate(_MARKERS)}
    stream = array("q")
    for sentence in sentences:
        words = [ids.setdefault(w, len(ids)) for w in sentence.split() if w not in _MARKERS]
        if words:
            stream.extend([_START, *words, _END])
    if not stream:
        raise TextmorphError("The 3-gram model's corpus has no words. Give it some sentences.")
    return list(ids), np.frombuffer(stream, dtype=np.int64)


def _uniform(size: int) -> np.ndarray:
    unknown = 1 / max(size - 1, _MIN_VOCABULARY)
    shares = np.full(size, (1 - unknown) / (size - 2))
    shares[[_UNKNOWN, _START]] = unknown, 0.0
    return shares


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D(k) = k - (k + 1) Y n[k + 1] / n[k] for counts 0, 1, 2 and 3+; Y = n1 / (n1 + 2 n2)."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if n[1:4].all():
        k = np.arange(1, 4)
        estimates = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
        if (estimates > 0).all():
            return np.append(0.0, estimates)
    return np.array(_FALLBACK_DISCOUNTS)


def _interpolate(
    counts: np.ndarray, context: np.ndarray, contexts: int, lower_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each n-gram's probability, and the weight that each context gives to the order below."""
    discount = _discounts(counts)[np.minimum(counts, 3)]
    total = np.bincount(context, counts, contexts)
    freed = np.bincount(context, discount, contexts)
    backoff = np.divide(freed, total, out=np.ones(contexts), where=total > 0)
    return (counts - discount) / total[context] + backoff[context] * lower_order, backoff


def _write(path: Path, orders: list[tuple[np.ndarray, ...]]) -> None:
    """Each order is its n-grams, their probabilities and, below the highest, their backoffs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={len(order[0])}\n" for n, order in enumerate(orders, 1))
        for n, (names, *columns) in enumerate(orders, 1):
            line = "{1:.7g}\t{0}\t{2:.7g}\n" if n < len(orders) else "{1:.7g}\t{0}\n"
            rows = zip(names, *(np.log10(column).tolist() for column in columns), strict=True)
            file.write(f"\n\\{n}-grams:\n")
            file.writelines(starmap(line.format, rows))
        file.write("\n\\end\\\n")
