"""The lines of a user's file: UTF-8, perhaps compressed, perhaps standard input."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from textmorph.errors import TextmorphError

STANDARD_INPUT = "-"
MAX_LINE_CHARACTERS = 1_000_000
# Control characters, and surrogates, which `surrogateescape` leaves for undecodable bytes.
NOT_TEXT = re.compile(r"[\x00-\x06\ud800-\udfff]")

Line = tuple[int, str]

_SAMPLE_LINES = 100
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_TAR_NAME = re.compile(r"\.(tar(\.\w+)?|tgz|tbz2|txz)$")
_NOT_DATA = re.compile(r"[._]|readme|licen[cs]e", re.IGNORECASE)
# zipfile raises RuntimeError for a password or an unknown compression method.
_READ_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def display_name(path: Path | str) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def located(path: Path | str, line: int, cause: str) -> str:
    return f"{display_name(path)}, line {line}: {cause}"


def peek(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """The first lines to judge a layout by, and all lines again. Leading blank ones are dropped."""
    sample = list(islice(dropwhile(lambda line: not line[1].strip(), lines), _SAMPLE_LINES))
    return sample, chain(sample, lines)


def format_suffix(path: Path | str) -> str:
    """The extension under any compression: `.csv` for `pairs.CSV.gz`."""
    name = Path(_TAR_NAME.sub("", Path(path).name.lower()))
    return Path(name.stem).suffix if name.suffix in (*_DECOMPRESSORS, ".zip") else name.suffix


def read_lines(path: Path | str) -> Iterator[Line]:
    """Each line with its number and without its line end, in constant memory."""
    name = display_name(path)
    try:
        for stream in _open_bytes(path):
            yield from _decode(stream, name)
    except FileNotFoundError:
        raise TextmorphError(f"{name} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise TextmorphError(f"{name} is a folder. Name a file in it.") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or "damaged, cut off or not what its name says"
        raise TextmorphError(f"{name} cannot be read: {cause}.") from error


def _decode(stream: IO[bytes], name: str) -> Iterator[Line]:
    # Bad bytes are let through the decoder only so that the error can name their line.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            line = line.removesuffix("\n")
            if NOT_TEXT.search(line):
                raise TextmorphError(
                    f"{name}, line {number}: this is binary data or text in another encoding "
                    "than UTF-8. Save the file as UTF-8 text."
                )
            if len(line) > MAX_LINE_CHARACTERS:
                raise TextmorphError(
                    f"{name}, line {number}: the line has over {MAX_LINE_CHARACTERS:,} characters. "
                    "Put each row on a line of its own."
                )
            yield number, line
    finally:
        if not stream.closed:
            text.detach()  # or the wrapper would close standard input


def _open_bytes(path: Path | str) -> Iterator[IO[bytes]]:
    """Yields one stream, and keeps it open until resumed."""
    file = Path(path)
    if str(path) == STANDARD_INPUT:
        yield sys.stdin.buffer
    elif _TAR_NAME.search(file.name.lower()):
        with tarfile.open(file) as tar:
            # Listing a tar file decompresses all of it, so a second member shows only at the end.
            members = (member for member in tar if member.isfile() and _is_data(member.name))
            first = next(members, None)
            stream = tar.extractfile(first) if first else None
            if stream:
                yield stream
            if not stream or next(members, None):
                raise _not_one_file(path)
    elif file.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name[-1:] != "/" and _is_data(name)]
            if len(names) != 1:
                raise _not_one_file(path)
            with archive.open(names[0]) as stream:
                yield stream
    else:
        with _DECOMPRESSORS.get(file.suffix.lower(), open)(file, "rb") as opened:
            yield opened


def _is_data(member: str) -> bool:
    return not _NOT_DATA.match(PurePosixPath(member).name)


def _not_one_file(path: Path | str) -> TextmorphError:
    return TextmorphError(f"{path} must hold exactly one data file. Unpack it and name the file.")
