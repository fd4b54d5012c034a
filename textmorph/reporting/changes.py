"""Which words of a sentence are new since the one before it."""

import re
from difflib import SequenceMatcher
from itertools import groupby

from textmorph.text import CLITIC, paper_form

# Splits clitics as the paper's form does, but on the text as it was typed.
_WORD = re.compile(CLITIC.replace("'", "['\u2019]") + r"|[\w\u0300-\u036f]+|\S", re.IGNORECASE)


def changed_words(previous: str, current: str) -> list[tuple[str, bool]]:
    """Pieces that join to exactly `current`, each with whether it changed. Case is ignored."""
    words = list(_WORD.finditer(current))
    matcher = SequenceMatcher(
        a=[paper_form(word) for word in _WORD.findall(previous)],
        b=[paper_form(word.group()) for word in words],
        autojunk=False,
    )
    changed = [False] * len(current)
    for operation, _, _, first, stop in matcher.get_opcodes():
        if operation in ("replace", "insert"):
            begin, end = words[first].start(), words[stop - 1].end()
            changed[begin:end] = [True] * (end - begin)
    return [
        ("".join(current[place] for place in places), mark)
        for mark, places in groupby(range(len(current)), changed.__getitem__)
    ]
