"""Training fastText word vectors, or importing pretrained ones."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import fasttext_pybind

from textmorph.errors import TextmorphError
from textmorph.vectors.formats import MATRIX_FILE, MODEL_FILE, WORDS_FILE, check_bin, convert_vec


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
        model.saveModel(str(scratch / MODEL_FILE))
        check_bin(scratch / MODEL_FILE)  # fastText does not notice a full disk.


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
            shutil.copyfile(source, scratch / MODEL_FILE)
        else:
            convert_vec(source, scratch / WORDS_FILE, scratch / MATRIX_FILE)


@contextmanager
def _replacing_vectors(folder: Path) -> Iterator[Path]:
    """A scratch folder whose vector files replace those of `folder`, unless the work fails."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)
        for name in (MODEL_FILE, WORDS_FILE, MATRIX_FILE):
            if Path(scratch, name).exists():
                Path(scratch, name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
