import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph.errors import TextmorphError
from textmorph.text import check_sentence, ordinary, paper_form, plain, spaced_tokens

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)

KNOWN = [
    ("Tom isn't here.", "tom isn 't here ."),
    ("She's late, isn't she?", "she 's late , isn 't she ?"),
    ("I'll see them with Tom.", "i 'll see them with tom ."),
    ('He said "no".', 'he said " no " .'),
    ("It costs $1,000.50 (or 5%).", "it costs $ 1,000.50 ( or 5 % ) ."),
    ("Ask Mr. Lee at 6:30 p.m. today.", "ask mr. lee at 6:30 p.m. today ."),
    ("My well-known café opens at six o'clock!", "my well-known café opens at six o'clock !"),
]
WORDS = "I tom isn't she's we'll o'clock well-known café 3.5 $20 5% U.S. Mr. Lee iPhone dogs' 😀"
words = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=4).map(" ".join)
clauses = st.builds(str.format, st.sampled_from(["{}", "{},", "{};", '"{}"', "({})"]), words)
sentences = st.builds(
    "{} today{}".format,
    st.lists(clauses, min_size=1, max_size=3).map(" ".join),
    st.sampled_from([".", "?", "!", "...", "?!", ""]),
)
any_text = st.text() | st.text("amrst1é .,:'\"-+\u2019\u2026\u0301\t", max_size=12)


@pytest.mark.parametrize(("sentence", "form"), KNOWN)
def test_known_sentences_go_to_the_papers_form_and_back(sentence, form):
    assert paper_form(sentence) == form
    assert ordinary(form, like=[sentence]) == sentence


def test_typography_does_not_change_the_form():
    assert plain("\ufeff \u201cIt\u2019s\u00a0a  cafe\u0301\u2026\u201d\n") == '"It\'s a café..."'


def test_a_capital_that_only_starts_a_sentence_is_not_copied():
    assert ordinary("so the dog saw tom .", like=["The cat saw Tom."]) == "So the dog saw Tom."


@quick
@given(any_text | sentences)
def test_paper_form_twice_equals_once(text):
    assert paper_form(paper_form(text)) == paper_form(text)


@quick
@given(sentences)
def test_ordinary_text_keeps_its_paper_form(sentence):
    form = paper_form(sentence)
    assert paper_form(ordinary(form)) == paper_form(ordinary(form, like=[sentence])) == form


@quick
@given(any_text)
def test_spaced_tokens_join_to_the_plain_text(text):
    assert "".join(spaced_tokens(text)).strip() == plain(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \u200b", "End is empty"),
        (None, "End must be text"),
        pytest.param("on " * 201, "End has 201 words", id="words"),
        pytest.param("a" * 4001, "End has 4,001 characters", id="characters"),
    ],
)
def test_a_sentence_outside_the_limits_is_refused_by_name(text, message):
    with pytest.raises(TextmorphError, match=message):
        check_sentence(text, "End")


def test_a_sentence_at_the_limits_passes():
    check_sentence(("a" * 19 + " ") * 200)


@pytest.mark.parametrize(
    "text", ["I use C# daily.", "It's 5€ or $6 today.", "The dogs' bowls are red and/or blue."]
)
def test_symbols_keep_the_spacing_of_the_inputs(text):
    assert ordinary(paper_form(text), like=[text]) == text
