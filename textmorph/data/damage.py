"""Damaging corpus sentences, to teach the detector what broken and unnatural text looks like."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle, islice, pairwise
from typing import NamedTuple

from textmorph import inflections
from textmorph.inflections import FUNCTION_WORDS, Lexicon

Words = list[str]
_CLEAN_SHARE = 0.45


class Example(NamedTuple):
    form: str
    broken: float  # the chance that this kind of damage is ungrammatical
    unnatural: float


class Damager:
    def __init__(self, forms: Sequence[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._real = set(forms)
        self._sentences = [form.split() for form in forms]
        self._lexicon = Lexicon(self._sentences)
        self._bigrams = {bigram for words in self._sentences for bigram in pairwise(words)}
        self._containing: defaultdict[str, list[Words]] = defaultdict(list)
        for words in self._sentences:
            for word in words[:-1]:
                self._containing[word].append(words)
        self._verb_forms = sorted(self._lexicon.verbs)
        self._strays = sorted(FUNCTION_WORDS)
        self._clashing: defaultdict[str, Words] = defaultdict(list)
        for group in inflections.CLASHING:
            for word in group:
                self._clashing[word] += [other for other in group if other != word]
        # How often each kind is drawn, and how often it yields an ungrammatical sentence.
        self._kinds: dict[Callable[[Words, int], Words | None], tuple[int, float]] = {
            self._splice: (16, 0.95),
            self._splice_at_shared_word: (14, 0.5),
            self._drop_function_word: (8, 0.95),
            self._drop_span: (7, 0.85),
            self._cut_short: (3, 0.9),
            self._move: (7, 0.95),
            self._repeat: (3, 1.0),
            self._insert_stray: (5, 0.95),
            self._swap_function_word: (5, 0.85),
            self._clash: (9, 1.0),
            self._wrong_verb_form: (11, 1.0),
            self._wrong_number: (7, 1.0),
            self._other_verb: (5, 0.5),
            self._other_noun: (7, 0.1),
        }

    def examples(self, forms: Sequence[str], count: int) -> list[Example]:
        return [self._example(form) for form in islice(cycle(forms), count)]

    def _example(self, form: str) -> Example:
        words = form.split()
        if len(words) > 2 and self._random.random() > _CLEAN_SHARE:
            weights = [weight for weight, _ in self._kinds.values()]
            for damage in self._random.choices(list(self._kinds), weights, k=8):
                for place in self._random.sample(range(len(words) - 1), len(words) - 1):
                    damaged = damage(words, place)
                    if damaged and (text := " ".join(damaged)) != form and text not in self._real:
                        return Example(text, self._kinds[damage][1], 1.0)
        return Example(form, 0.0, 0.0)

    def _splice(self, words: Words, place: int) -> Words | None:
        other = self._random.choice(self._sentences)
        cut = self._random.randrange(len(other))
        if place == 0 or not 0 < cut < len(other) - 1:
            return None
        return words[:place] + other[cut:]

    def _splice_at_shared_word(self, words: Words, place: int) -> Words | None:
        if place == 0 or not self._containing[words[place]]:
            return None
        other = self._random.choice(self._containing[words[place]])
        return words[:place] + other[other.index(words[place]) :]

    def _drop_function_word(self, words: Words, place: int) -> Words | None:
        optional = words[place] in ("some", "no", "can", "will", "'ll", "must", "should", "would")
        return _replaced(words, place) if words[place] in FUNCTION_WORDS and not optional else None

    def _drop_span(self, words: Words, place: int) -> Words | None:
        end = place + self._random.randint(1, 3)
        is_needed = words[place] in FUNCTION_WORDS or words[place] in self._lexicon.verbs
        return words[:place] + words[end:] if is_needed and end < len(words) - 1 else None

    def _cut_short(self, words: Words, place: int) -> Words | None:
        dangles = words[place] in FUNCTION_WORDS and (words[place], ".") not in self._bigrams
        dangles |= words[place] in ("the", "a", "of", "and", "my", "with")
        return words[: place + 1] + words[-1:] if dangles and place > 1 else None

    def _move(self, words: Words, place: int) -> Words | None:
        rest = _replaced(words, place)
        target = place + self._random.choice([-1, 1, -1, 1, -2, 2, -3, 3, 4])
        if words[place].endswith("ly") or not 0 <= target < len(rest):
            return None
        return [*rest[:target], words[place], *rest[target:]]

    def _repeat(self, words: Words, place: int) -> Words | None:
        end = min(place + self._random.randint(1, 3), len(words) - 1)
        return words[:end] + words[place:]

    def _insert_stray(self, words: Words, place: int) -> Words | None:
        stray = self._random.choice(self._strays)
        return _replaced(words, place, stray, words[place]) if stray.isalpha() else None

    def _swap_function_word(self, words: Words, place: int) -> Words | None:
        stray = self._random.choice(self._strays)
        alike = {stray, words[place]} <= inflections.DETERMINERS
        if words[place] not in FUNCTION_WORDS or alike:
            return None
        return _replaced(words, place, stray)

    def _clash(self, words: Words, place: int) -> Words | None:
        options = self._clashing[words[place]]
        return _replaced(words, place, self._random.choice(options)) if options else None

    def _wrong_verb_form(self, words: Words, place: int) -> Words | None:
        word, before = words[place], words[max(place - 2, 0) : place]
        verb = self._lexicon.verbs.get(word)
        if not verb or not before or before[-1] in inflections.DETERMINERS:
            return None
        if inflections.AUXILIARIES.intersection(before):
            options = set(verb)
        elif word in (verb.base, verb.third):  # a change of tense alone would be grammatical
            options = {verb.base, verb.third, verb.gerund, verb.participle} - {verb.past}
        else:
            options = {verb.gerund, verb.participle, verb.past}
        if word == verb.participle and word not in (verb.past, verb.base):
            options = {verb.past, verb.base}
        wrong = sorted(options - {word})
        return _replaced(words, place, self._random.choice(wrong)) if wrong else None

    def _wrong_number(self, words: Words, place: int) -> Words | None:
        other = self._lexicon.other_number.get(words[place])
        following = words[place + 1]
        verb = self._lexicon.verbs.get(following)
        agrees = following in inflections.AGREEING_VERBS or (verb and following == verb.third)
        is_head = following in FUNCTION_WORDS or not following.isalpha()
        counted = is_head and inflections.NUMBER_MARKERS & {*words[max(place - 2, 0) : place]}
        return _replaced(words, place, other) if other and (agrees or counted) else None

    def _other_verb(self, words: Words, place: int) -> Words | None:
        verb = self._lexicon.verbs.get(words[place])
        if not verb or words[place - 1] in inflections.DETERMINERS:
            return None
        other = self._lexicon.verbs[self._random.choice(self._verb_forms)]
        return _replaced(words, place, other[verb.index(words[place])])

    def _other_noun(self, words: Words, place: int) -> Words | None:
        if (
            words[place - 1] not in inflections.DETERMINERS
            or not self._containing[words[place - 1]]
        ):
            return None
        other = self._random.choice(self._containing[words[place - 1]])
        noun = other[other.index(words[place - 1]) + 1]
        are_nouns = (
            noun in self._lexicon.other_number and words[place] in self._lexicon.other_number
        )
        return _replaced(words, place, noun) if are_nouns else None


def _replaced(words: Words, place: int, *new: str) -> Words:
    return [*words[:place], *new, *words[place + 1 :]]
