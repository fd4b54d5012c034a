"""Similarities among the sentences of one request, each encoded once."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np
from torch import Tensor

from textmorph.scoring.bertscore import TokenVectors
from textmorph.scoring.encoders import Encoder
from textmorph.text import paper_form


class Space:
    def __init__(
        self, encoder: Encoder, encode: Callable[[list[str]], Awaitable[list[Tensor]]]
    ) -> None:
        self._encoder, self._encode = encoder, encode
        self._states: dict[str, Tensor] = {}

    async def between(self, rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
        """BERTScores [rows, columns]. An empty sentence scores 0."""
        forms = [paper_form(sentence) for sentence in (*rows, *columns)]
        new = [form for form in dict.fromkeys(forms) if form not in self._states]
        self._states.update(zip(new, await self._encode(new), strict=True))
        firsts, seconds = np.indices((len(rows), len(columns))).reshape(2, -1)
        vectors = TokenVectors.of([self._states[form] for form in forms])
        f1 = vectors.f1(firsts.tolist(), (seconds + len(rows)).tolist())
        return np.nan_to_num(self._encoder.rescaled(f1)).reshape(len(rows), len(columns))

    async def matrix(self, sentences: Sequence[str]) -> np.ndarray:
        return await self.between(sentences, sentences)
