"""Strict readers of fastText's two file formats; its own loaders accept cut-off downloads."""

import mmap
import struct
from pathlib import Path

import numpy as np

from textmorph.errors import TextmorphError

MODEL_FILE, WORDS_FILE, MATRIX_FILE = "vectors.bin", "vectors.words", "vectors.npy"

_MAGIC = struct.pack("<i", 793712314)
# Magic and version, the dimension, 12 more settings, then the dictionary's sizes.
_HEADER = struct.Struct("<8xi52xi16xq")
_ENTRY_TAIL = struct.calcsize("<xqb")  # After each word: its terminator, count and kind.
_MATRIX = struct.Struct("<?qq")  # Quantised, rows, columns.


def check_bin(path: Path) -> None:
    """Walk the file's layout: fastText hangs on a cut dictionary and zero-fills a cut matrix."""
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise TextmorphError(f"{path} is not a fastText model. Give an unpacked .bin or .vec.")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if not _is_whole(content):
                raise TextmorphError(
                    f"{path} is cut off, damaged or quantised. Download the full .bin again."
                )


def _is_whole(content: mmap.mmap) -> bool:
    try:
        dimension, entries, pruned = _HEADER.unpack_from(content)
        position = _HEADER.size
        for _ in range(entries):
            word_end = content.find(b"\0", position)
            if word_end < 0:
                return False
            position = word_end + _ENTRY_TAIL
        for _ in ("input matrix", "output matrix"):
            quantised, rows, columns = _MATRIX.unpack_from(content, position)
            if quantised or pruned >= 0 or columns != dimension:
                return False
            position += _MATRIX.size + 4 * rows * columns
    except (struct.error, OverflowError):
        return False
    return position == len(content)


def convert_vec(source: Path, words_path: Path, matrix_path: Path) -> None:
    """Stream a text file into a word list and a float32 `.npy`, which can be memory-mapped."""

    def refusal(line_number: int, problem: str) -> TextmorphError:
        return TextmorphError(
            f"{source}, line {line_number}: {problem}. Download or export the vectors again."
        )

    with source.open("rb") as lines, words_path.open("wb") as words, matrix_path.open("wb") as out:
        header = lines.readline().split()
        if len(header) != 2 or not all(field.isdigit() and int(field) for field in header):
            raise refusal(1, "expected the word count and the dimension")
        count, dimension = map(int, header)
        np.lib.format.write_array_header_1_0(
            out, {"descr": "<f4", "fortran_order": False, "shape": (count, dimension)}
        )
        for number in range(2, count + 2):
            line = lines.readline()
            # Only the missing line end reveals a cut inside the last number.
            if not line.endswith(b"\n"):
                raise refusal(number, f"cut off after {number - 2:,} of {count:,} words")
            # Bytes split on ASCII spaces only; published words hold no-break ones.
            fields = line.split()
            try:
                vector = np.array(fields[1:], dtype="<f4")
            except ValueError:
                vector = np.empty(0)
            if len(vector) != dimension or not np.isfinite(vector).all():
                raise refusal(number, f"expected a word and {dimension} finite numbers")
            words.write(fields[0] + b"\n")
            out.write(vector.tobytes())
        if any(line.strip() for line in lines):
            raise refusal(count + 2, f"more than the {count:,} words that line 1 announces")
