"""Candidates made from the inputs' own words: some of the edits between them, or a splice."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, product
from typing import NamedTuple

from textmorph.text import capitalised, paper_form, spaced_tokens

Tokens = list[str]  # each with its leading space
_MAX_EDIT_SETS = 128


class Segment(NamedTuple):
    """A stretch of the aligned inputs."""

    start: Tokens
    end: Tokens

    @property
    def differs(self) -> bool:
        return _keys(self.start) != _keys(self.end)


def _keys(tokens: Tokens) -> list[str]:
    return [token.strip().lower() for token in tokens]


def _units(text: str) -> Tokens:
    """Tokens, with `n't` kept on its verb: `isn` and `don` cannot stand alone."""
    units: Tokens = []
    for token in spaced_tokens(text):
        if token.strip().lower() == "'t" and units:
            units[-1] += token
        else:
            units.append(token)
    return units


class Blender:
    def __init__(self, start: str, end: str, lower_first: Sequence[bool]) -> None:
        """`lower_first` says of each input whether its first word is capital only by position."""
        self.inputs = (start, end)
        self._capital = start[:1].isupper() or end[:1].isupper()
        self.start, self.end = _units(start), _units(end)
        for tokens, lower in zip((self.start, self.end), lower_first, strict=True):
            tokens[0] = tokens[0].lower() if lower else tokens[0]
        matcher = SequenceMatcher(None, _keys(self.start), _keys(self.end), autojunk=False)
        self.segments = [
            Segment(self.start[a:b], self.end[c:d]) for _, a, b, c, d in matcher.get_opcodes()
        ]
        self._grams = [word_grams(start), word_grams(end)]

    @property
    def swaps_a_name(self) -> bool:
        """Whether the inputs differ only in one name, so that a third name lies between them."""
        sides = [side for segment in self.segments if segment.differs for side in segment]
        return len(sides) == 2 and all(len(s) == 1 and s[0].strip().istitle() for s in sides)

    def text(self, tokens: Sequence[str]) -> str:
        text = ""
        for token in tokens:  # a token that followed `$` or a quote has no space of its own
            text += " " * (text[-1:].isalnum() and token[:1].isalnum()) + token
        text = text.strip()
        return capitalised(text) if self._capital else text

    def lean(self, text: str) -> tuple[float, float]:
        """Word overlap with the end minus that with the start, and the mean of the two."""
        ours = word_grams(text)
        to_start, to_end = (
            2 * (ours & theirs).total() / (ours.total() + theirs.total()) for theirs in self._grams
        )
        return to_end - to_start, (to_start + to_end) / 2

    def edits(self, seed: int) -> Iterator[str]:
        """Whole differences taken from either side, then differences taken word by word."""
        finer = [part for segment in self.segments for part in _word_by_word(segment)]
        for segments in (self.segments, finer):
            options = [segment if segment.differs else segment[:1] for segment in segments]
            if 2 ** sum(segment.differs for segment in segments) <= _MAX_EDIT_SETS:
                choices = list(product(*options))
            else:
                draw = random.Random(seed).choice
                choices = [tuple(map(draw, options)) for _ in range(_MAX_EDIT_SETS)]
            yield from (self.text([token for part in c for token in part]) for c in choices)

    def splices(self) -> Iterator[str]:
        """One input's opening and the other's ending, cut at a shared word or at a like place."""
        for first, second in ((self.start, self.end), (self.end, self.start)):
            first_keys, second_keys = _keys(first), _keys(second)
            for i, j in product(range(1, len(first)), range(1, len(second) - 1)):
                near = abs(i - j) <= 1 or abs((len(first) - i) - (len(second) - j)) <= 1
                if near or first_keys[i - 1] == second_keys[j - 1]:
                    yield self.text(first[:i] + second[j:])

    def slots(self) -> list[tuple[Tokens, Segment, Tokens]]:
        """Each difference, with what stands before and after it in either input."""
        found = []
        for place, segment in enumerate(self.segments):
            for side in (0, 1) if segment.differs else ():
                before = [token for part in self.segments[:place] for token in part[side]]
                after = [token for part in self.segments[place + 1 :] for token in part[side]]
                if (before, segment, after) not in found:
                    found.append((before, segment, after))
        return found

    def _only_slot(self) -> list[tuple[Tokens, Segment, Tokens]]:
        return self.slots()[:1] if sum(segment.differs for segment in self.segments) == 1 else []

    def joins(self) -> Iterator[str]:
        """Where only one choice separates the inputs: both sides of it, or part of one."""
        for before, (ours, theirs), after in self._only_slot():
            if ours and theirs and ours[0][0] == theirs[0][0] == " ":
                for (a, b), link in product([(ours, theirs), (theirs, ours)], [" and", " or"]):
                    yield self.text([*before, *a, link, *b, *after])
            longer = max(ours, theirs, key=len)
            for cut in range(len(longer)) if len(longer) > 1 else ():
                yield self.text([*before, *longer[:cut], *longer[cut + 1 :], *after])

    def numbers_between(self, at: float) -> Iterator[str]:
        for before, segment, after in self._only_slot():
            ours, theirs = ("".join(side) for side in segment)
            if ours.strip().isdecimal() and theirs.strip().isdecimal():
                number = round(int(ours) + at * (int(theirs) - int(ours)))
                yield self.text([*before, " " * ours.startswith(" ") + str(number), *after])


def _word_by_word(segment: Segment) -> list[Segment]:
    """Align from the right, where an English phrase has its head."""
    shorter = min(map(len, segment))
    if not segment.differs or shorter == 0:
        return [segment]
    lead = Segment(segment.start[:-shorter], segment.end[:-shorter])
    words = zip(segment.start[-shorter:], segment.end[-shorter:], strict=True)
    return [lead, *(Segment([ours], [theirs]) for ours, theirs in words)]


def word_grams(text: str) -> Counter[object]:
    words = paper_form(text).split()
    return Counter([*words, *pairwise(["", *words])])
