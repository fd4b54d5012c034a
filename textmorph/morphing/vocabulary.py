"""The word list of the GRU models."""

from collections import Counter
from collections.abc import Iterable, Sequence

PAD, UNKNOWN, START, END = range(4)
_SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words)}

    @classmethod
    def count(cls, forms: Iterable[str], min_count: int) -> "Vocabulary":
        counts = Counter(word for form in forms for word in form.split())
        return cls([*_SPECIALS, *(word for word, n in counts.most_common() if n >= min_count)])

    def encode(self, form: str) -> list[int]:
        return [START, *(self._ids.get(word, UNKNOWN) for word in form.split()), END]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[index] for index in ids if index >= len(_SPECIALS))
