"""Stored word vectors, and their sums over sentences."""

from collections.abc import Sequence
from pathlib import Path

import fasttext
import numpy as np
from scipy.sparse import csr_array

from textmorph.errors import TextmorphError
from textmorph.vectors.formats import MATRIX_FILE, MODEL_FILE, WORDS_FILE, check_bin


class WordVectors:
    """The vectors that `train_vectors` or `import_vectors` left in a folder."""

    def __init__(self, folder: Path) -> None:
        self._source = (
            _SubwordModel(folder) if (folder / MODEL_FILE).is_file() else _WordTable(folder)
        )
        self.files: list[Path] = self._source.files
        self.dimension: int = self._source.matrix.shape[1]

    def sums(self, sentences: Sequence[str]) -> np.ndarray:
        """The sum of each sentence's word vectors: float32 [sentences, dimension]."""
        ids: dict[str, int] = {}
        columns: list[int] = []
        ends = [0]
        for sentence in sentences:
            columns += [ids.setdefault(word, len(ids)) for word in sentence.split()]
            ends.append(len(columns))
        vectors = np.zeros((len(ids), self.dimension), dtype=np.float32)
        for word, index in ids.items():
            # fastText's own definition; this build's get_word_vector scales it to unit length.
            if len(rows := self._source.rows(word)):
                vectors[index] = self._source.matrix[rows].mean(axis=0)
        ones = np.ones(len(columns), dtype=np.float32)
        return csr_array((ones, columns, ends), shape=(len(sentences), len(ids))) @ vectors


class _SubwordModel:
    """A word has the rows of its character n-grams, and one of its own if it was seen."""

    def __init__(self, folder: Path) -> None:
        path = folder / MODEL_FILE
        self.files = [path]
        check_bin(path)
        try:
            self._model = fasttext.load_model(str(path))
        except (ValueError, RuntimeError) as error:
            raise TextmorphError(f"fastText cannot load {path}. Give another .bin.") from error
        self.matrix = np.asarray(self._model.f.getInputMatrix())  # get_input_matrix copies GBs.

    def rows(self, word: str) -> list[int]:
        return self._model.get_subwords(word, on_unicode_error="replace")[1].tolist()


class _WordTable:
    """A word has one row, or none if it is not listed."""

    def __init__(self, folder: Path) -> None:
        self.files = [folder / WORDS_FILE, folder / MATRIX_FILE]
        problem = f"{folder} holds no complete word vectors. Copy, train or import them again."
        try:
            words = (folder / WORDS_FILE).read_bytes().split()
            self.matrix = np.load(folder / MATRIX_FILE, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise TextmorphError(problem) from error
        if len(words) != len(self.matrix):
            raise TextmorphError(problem)
        self._row_of = {word: row for row, word in enumerate(words)}

    def rows(self, word: str) -> list[int]:
        row = self._row_of.get(word.encode())
        return [] if row is None else [row]
