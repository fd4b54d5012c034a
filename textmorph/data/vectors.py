"""fastText word vectors, trained or imported, and their sums over sentences."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import fasttext
import fasttext_pybind
import numpy as np
from scipy.sparse import csr_array

from textmorph.data.fasttext_files import check_bin, convert_vec
from textmorph.errors import TextmorphError

_MODEL, _WORDS, _MATRIX = "vectors.bin", "vectors.words", "vectors.npy"


def train_vectors(
    sentences: Sequence[str], folder: Path, *, dimension: int, epochs: int, buckets: int, seed: int
) -> None:
    """Skip-gram with subwords, on sentences in the paper's form."""
    for setting, value in {"dimension": dimension, "epochs": epochs, "buckets": buckets}.items():
        if value < 1:
            raise TextmorphError(f"The word vectors' {setting} must be at least 1, not {value}.")
    if not any(map(str.strip, sentences)):
        raise TextmorphError("The word vectors' corpus has no words. Give it some sentences.")
    with _replacing_vectors(folder) as scratch:
        corpus = scratch / "corpus.txt"
        corpus.write_text("\n".join(sentences) + "\n", encoding="utf-8")
        # fasttext.train_unsupervised takes no seed, so we call the binding beneath it.
        settings, model = fasttext_pybind.args(), fasttext_pybind.fasttext()
        settings.input, settings.model = str(corpus), fasttext_pybind.model_name.skipgram
        settings.dim, settings.epoch, settings.bucket = dimension, epochs, buckets
        settings.minCount = 1
        settings.seed = seed % (2**31 - 2) + 1  # Its generator takes an int32 and treats 0 as 1.
        settings.thread = 1  # Threads update without locks, so two would not be repeatable.
        settings.verbose = 2 if sys.stderr.isatty() else 0
        fasttext_pybind.train(model, settings)
        model.saveModel(str(scratch / _MODEL))
        check_bin(scratch / _MODEL)  # fastText does not notice a full disk.


def import_vectors(source: Path, folder: Path) -> None:
    """Check a pretrained `.bin` or `.vec` and store it where `WordVectors` can load it."""
    if not source.is_file():
        raise TextmorphError(f"There are no word vectors at {source}. Give a .bin or .vec file.")
    suffix = source.suffix.lower()
    if suffix not in (".bin", ".vec"):
        raise TextmorphError(f"{source} is not a .bin or .vec file. If it is packed, unpack it.")
    with _replacing_vectors(folder) as scratch:
        if suffix == ".bin":
            check_bin(source)
            shutil.copyfile(source, scratch / _MODEL)
        else:
            convert_vec(source, scratch / _WORDS, scratch / _MATRIX)


@contextmanager
def _replacing_vectors(folder: Path) -> Iterator[Path]:
    """A scratch folder whose vector files replace those of `folder`, unless the work fails."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)
        for name in (_MODEL, _WORDS, _MATRIX):
            if Path(scratch, name).exists():
                Path(scratch, name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)


class WordVectors:
    """The vectors that `train_vectors` or `import_vectors` left in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._source = _SubwordModel(folder) if (folder / _MODEL).is_file() else _WordTable(folder)
        self.files: list[Path] = self._source.files
        self.dimension: int = self._source.matrix.shape[1]

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        # A fastText model cannot be pickled, so spawned processes load it again.
        return type(self), (self.folder,)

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
        path = folder / _MODEL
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
        self.files = [folder / _WORDS, folder / _MATRIX]
        problem = f"{folder} holds no complete word vectors. Copy, train or import them again."
        try:
            words = (folder / _WORDS).read_bytes().split()
            self.matrix = np.load(folder / _MATRIX, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise TextmorphError(problem) from error
        if len(words) != len(self.matrix):
            raise TextmorphError(problem)
        self._row_of = {word: row for row, word in enumerate(words)}

    def rows(self, word: str) -> list[int]:
        row = self._row_of.get(word.encode())
        return [] if row is None else [row]
