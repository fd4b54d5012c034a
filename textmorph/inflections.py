"""English word forms: closed classes from tables, open classes from what a corpus attests."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Verb(NamedTuple):
    base: str
    third: str
    past: str
    participle: str
    gerund: str


def _words(text: str) -> list[str]:
    return text.split()


def _groups(text: str) -> list[list[str]]:
    return [group.split("/") for group in text.split()]


_IRREGULAR_VERBS = _groups("""
    become/became/become begin/began/begun bite/bit/bitten blow/blew/blown break/broke/broken
    bring/brought build/built buy/bought catch/caught choose/chose/chosen come/came/come
    draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen
    feed/fed feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten
    forgive/forgave/forgiven freeze/froze/frozen get/got give/gave/given go/went/gone
    grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led
    leave/left lend/lent lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden
    ring/rang/rung rise/rose/risen run/ran/run say/said see/saw/seen sell/sold send/sent
    shake/shook/shaken shoot/shot show/showed/shown sing/sang/sung sink/sank/sunk sit/sat
    sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swear/swore/sworn
    swim/swam/swum take/took/taken teach/taught tear/tore/torn tell/told think/thought
    throw/threw/thrown understand/understood wake/woke/woken wear/wore/worn win/won
    write/wrote/written
""")
_IRREGULAR_NOUNS = _groups("""
    child/children foot/feet goose/geese knife/knives leaf/leaves life/lives man/men mouse/mice
    person/people tooth/teeth wife/wives wolf/wolves woman/women gentleman/gentlemen
""")
# Swapping two words of one group nearly always breaks agreement or case.
CLASHING = _groups("""
    is/are/am/be was/were/been has/have/having does/do doesn/don isn/aren wasn/weren hasn/haven
    's/'re/'m 've/'m 'll/'re a/an this/these that/those much/many i/me/my he/him/his we/us/our
    they/them/their she/her you/your himself/themselves/myself herself/themselves/yourself
    itself/themselves/ourselves than/then
""")
NUMBER_MARKERS = frozenset(
    _words("a an this that these those each every another one two three five many several few both")
)
AGREEING_VERBS = frozenset(
    _words("is are was were has have does do isn aren wasn weren hasn haven doesn don")
)
DETERMINERS = frozenset(_words("a an the my your his her our their this these those some no"))
AUXILIARIES = frozenset(
    _words("to 't 'll 've 'd will would can could should must may might did have has had be been")
    + _words("is are was were 're 'm")
)
FUNCTION_WORDS = (
    DETERMINERS
    | AUXILIARIES
    | frozenset(_words("i you he she it we they me him us them 's do does what who how which if"))
    | frozenset(_words("of in on at for with from by about as than and but or because when"))
) - {"'t"}


def _with_s(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "sh", "ch", "go", "do")) else "s")


class Lexicon:
    """Verbs are words seen after `to` that have an -ing form; nouns are seen after `the`."""

    def __init__(self, sentences: Iterable[list[str]]) -> None:
        bigrams = Counter(bigram for words in sentences for bigram in pairwise(words))
        known = {word for _, word in bigrams}
        irregular = {forms[0]: (forms[1], forms[-1]) for forms in _IRREGULAR_VERBS}
        self.verbs: dict[str, Verb] = {}
        self.other_number: dict[str, str] = {}
        for word in sorted(known - FUNCTION_WORDS):
            stems = [word, word.removesuffix("e"), word + word[-1], word.removesuffix("y") + "i"]
            gerund = next((stem + "ing" for stem in stems if stem + "ing" in known), None)
            regular = next((stem + "ed" for stem in stems if stem + "ed" in known), "")
            past, participle = irregular.get(word, (regular, regular))
            if gerund and past and bigrams["to", word] > 1:
                verb = Verb(word, _with_s(word), past, participle, gerund)
                self.verbs.update(dict.fromkeys(verb, verb))
            if bigrams["the", word] > 1 and _with_s(word) in known:
                self.other_number |= {word: _with_s(word), _with_s(word): word}
        for singular, plural in _IRREGULAR_NOUNS:
            self.other_number |= {singular: plural, plural: singular}
