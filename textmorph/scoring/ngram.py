"""Perplexity under an n-gram model, queried through kenlm."""

import hashlib
from functools import cached_property
from pathlib import Path

import kenlm

from textmorph.errors import TextmorphError


class NgramModel:
    """An ARPA or kenlm binary file. Sentences are in the paper's form."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise TextmorphError(f"There is no n-gram model at {path}. Give an ARPA file's path.")
        config = kenlm.Config()
        config.show_progress = False
        config.arpa_complain = kenlm.ARPALoadComplain.NONE
        try:
            self._model = kenlm.Model(str(path), config)
        except (OSError, UnicodeDecodeError) as error:  # kenlm quotes the bytes it could not parse
            raise TextmorphError(
                f"kenlm cannot read {path}. Give a complete, unpacked ARPA file of order 2 to 6."
            ) from error

    @cached_property
    def name(self) -> str:
        """The order and a content hash: perplexities compare only under the same name."""
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return f"{self._model.order}gram-{digest[:8]}"

    def perplexity(self, sentence: str) -> float:
        """10 ** (-log10 p / (tokens + 1)), where p starts after <s> and includes </s>."""
        logs = [log for log, _, _ in self._model.full_scores(sentence)]
        return 10 ** (-sum(logs) / len(logs))

    def unknown_words(self, sentence: str) -> int:
        return sum(word not in self._model for word in sentence.split())
