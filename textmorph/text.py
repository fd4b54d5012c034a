"""Ordinary text to the paper's form (`tom isn 't here .`) and back."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from textmorph.errors import TextmorphError

MAX_WORDS = 200
MAX_CHARACTERS = 4000

_PLAIN_MARKS = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u201c": '"', "\u201d": '"', "\u2026": "..."}
    | dict.fromkeys("\u200b\ufeff\u00ad")
)
CLITIC = r"'(?:s|t|m|d|re|ve|ll)\b"
_LETTER = r"[\w\u0300-\u036f]"
_TOKEN = re.compile(
    rf"""
    {CLITIC}
    | (?:[^\W\d_]\.){{2,}}                # u.s.  p.m.
    | (?:mrs?|ms|dr|prof|mt)\.(?!\s*$)
    | {_LETTER}+ (?: (?: - | (?!{CLITIC})' | (?<=\d)[.,:](?=\d) ) {_LETTER}+ )* (?:\++(?!\w))?
    | \.{{2,}}
    | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)
_JOINS_LEFT = re.compile(rf"(?:{CLITIC}|[.,!?;:%/)\]}}]|\.+)", re.IGNORECASE)
_SPLIT_OFF = re.compile(rf" (?:{CLITIC}|[.,?!](?: |$))")
_JOINS_RIGHT = frozenset("([{/")
_PRECEDES_NUMBER = frozenset("$£€¥#")
_SENTENCE_ENDS = frozenset(".!?")


def plain(text: str) -> str:
    """The text with straight quotes, composed accents and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_PLAIN_MARKS)).split())


def tokens(text: str) -> list[str]:
    """Words, clitics and punctuation, with their case kept."""
    return _TOKEN.findall(plain(text))


def spaced_tokens(text: str) -> list[str]:
    """Tokens that keep their leading space, so that joining them gives the text back."""
    text = " " + plain(text)
    return [" " * (text[m.start() - 1] == " ") + m.group() for m in _TOKEN.finditer(text)]


@lru_cache(maxsize=4096)
def paper_form(text: str) -> str:
    """The form that every metric is computed on. Applying it twice changes nothing."""
    return " ".join(tokens(text.lower()))


def same_form(first: str, second: str) -> bool:
    return paper_form(first) == paper_form(second)


def ordinary(form: str, like: Iterable[str] = ()) -> str:
    """Readable text from the paper's form, with the capitals and spacing that `like` shows."""
    spelling = {"i": "I"}
    joined = set()
    for sentence in like:
        for previous, word in pairwise([".", *spaced_tokens(sentence)]):
            previous, had_space, word = previous.strip(), word[0] == " ", word.strip()
            if not had_space:
                joined.add((previous.lower(), word.lower()))
            capital_is_positional = previous in _SENTENCE_ENDS or previous == '"'
            if not capital_is_positional or word[1:] != word[1:].lower():
                spelling.setdefault(word.lower(), word)

    text, glued, in_quote, at_start = "", True, False, True
    for previous, token in pairwise(["", *form.split()]):
        word = spelling.get(token, token)
        if at_start and word[0].isalnum():
            word, at_start = capitalised(word), False
        closes = token == '"' and in_quote
        in_quote ^= token == '"'
        joins = glued or closes or bool(_JOINS_LEFT.fullmatch(token)) or (previous, token) in joined
        joins |= previous in _PRECEDES_NUMBER and token[0].isdigit()
        # Never join what would read back as one token, such as `.` and `...`.
        joins = joins and (not text or tokens(previous + token) == [previous, token])
        text += word if joins else " " + word
        glued = token in _JOINS_RIGHT or (token == '"' and in_quote)
        at_start |= token in _SENTENCE_ENDS
    return text


def untokenised(text: str) -> str:
    """Ordinary text, whether it came as such or in the paper's form."""
    text = plain(text)
    return ordinary(paper_form(text), like=[text]) if _SPLIT_OFF.search(text) else text


def capitalised(text: str) -> str:
    """A first capital, except on words such as `iPhone`."""
    first_word = text.partition(" ")[0]
    return text[:1].upper() + text[1:] if first_word == first_word.lower() else text


def check_sentence(text: str, name: str = "The sentence") -> None:
    """Refuse what the models cannot take whole."""
    if not isinstance(text, str):
        raise TextmorphError(f"{name} must be text, not {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise TextmorphError(
            f"{name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
        )
    words = len(plain(text).split())
    if words == 0:
        raise TextmorphError(f"{name} is empty.")
    if words > MAX_WORDS:
        raise TextmorphError(f"{name} has {words} words; the limit is {MAX_WORDS}.")
