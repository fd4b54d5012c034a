"""The finished rows of a batch, kept beside its output until the batch is whole."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from textmorph.errors import TextmorphError


class Journal:
    """A line a row: the settings and pair it was made from, and its result."""

    def __init__(self, file: BinaryIO, settings: str) -> None:
        self._file, self._settings = file, settings
        self._replaying = True

    def recall(self, pair: Sequence[str]) -> dict[str, Any] | None:
        """The next finished row, as long as the journal agrees with the input."""
        if self._replaying:
            position, line = self._file.tell(), self._file.readline()
            opening = self._opening(pair)
            if line.startswith(opening) and line.endswith(b"\n"):
                return json.loads(line.removeprefix(opening))
            self._replaying = False
            self._file.seek(position)
            self._file.truncate()
        return None

    def note(self, pair: Sequence[str], result: dict[str, Any]) -> None:
        self._file.write(self._opening(pair) + json.dumps(result).encode() + b"\n")
        self._file.flush()

    def _opening(self, pair: Sequence[str]) -> bytes:
        return json.dumps([self._settings, *pair]).encode() + b"\t"


@contextmanager
def journal_for(output: Path, settings: str) -> Iterator[Journal]:
    path = output.with_name(output.name + ".unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(path.name + ".lock"), blocking=False)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock)
        except Timeout as error:
            raise TextmorphError(f"Another command is writing {output}.") from error
        stack.callback(Path(lock.lock_file).unlink, missing_ok=True)
        path.touch()
        yield Journal(stack.enter_context(path.open("r+b")), settings)
    path.unlink()
