import hashlib
import random

import kenlm
import numpy as np
import pytest

from textmorph.errors import TextmorphError
from textmorph.scoring.kneser_ney import _discounts, write_arpa
from textmorph.scoring.ngram import NgramModel

BIGRAM_ARPA = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-3\t<unk>\t0
-99\t<s>\t-0.5
-1\t</s>\t0
-1\ttom\t-0.25

\\2-grams:
-0.5\t<s> tom
-1.5\ttom </s>

\\end\\
"""


def zipf_corpus(size):
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(1, 1500)]
    weights = [rank**-1.3 for rank in range(1, 1500)]
    return [" ".join(rng.choices(words, weights, k=rng.randint(1, 8))) + " ." for _ in range(size)]


CORPORA = {
    "one word": ["hi"],
    "one sentence repeated": ["tom isn 't here ."] * 50,
    "odd tokens": ["é <s> ü .", "", "<unk> {0} \\ . </s>"],
    "20 sentences": zipf_corpus(20),
    "3,000 sentences": zipf_corpus(3000),
}


def estimate(sentences, folder):
    write_arpa(iter(sentences), folder / "model.arpa")
    return NgramModel(folder / "model.arpa")


def test_perplexity_matches_a_hand_calculation(tmp_path):
    model = estimate(["a b", "a b", "c b"], tmp_path)
    # Discounts fall back to 0.5 and 1. Distinct left words: a 1, b 2, c 1, </s> 1, of 5.
    uniform = (1 - 1e-4) / 4
    p_a = p_end = 0.5 / 5 + 0.5 * uniform
    p_b = 1 / 5 + 0.5 * uniform
    a_after_start = 1 / 3 + 0.5 * p_a
    b_after_start_a = 1 / 2 + 0.5 * (0.5 + 0.5 * p_b)
    end_after_a_b = 1 / 2 + 0.5 * (0.5 + 0.5 * p_end)
    seen = a_after_start * b_after_start_a * end_after_a_b
    assert model.perplexity("a b") == pytest.approx(seen ** (-1 / 3), rel=1e-5)
    backed_off = (0.5 * p_b) * (0.5 * p_a) * (0.5 * p_end)
    assert model.perplexity("b a") == pytest.approx(backed_off ** (-1 / 3), rel=1e-5)


@pytest.mark.parametrize(
    ("counts_of_counts", "expected"),
    [
        ([8, 4, 2, 1], [0, 0.5, 1.25, 2]),
        ([8, 0, 2, 1], [0, 0.5, 1, 1.5]),
        ([8, 1, 9, 1], [0, 0.5, 1, 1.5]),
    ],
)
def test_discounts_follow_chen_and_goodman_or_fall_back(counts_of_counts, expected):
    counts = np.repeat([1, 2, 3, 4, 9], [*counts_of_counts, 3])
    assert _discounts(counts) == pytest.approx(expected)


@pytest.mark.parametrize("corpus", CORPORA)
def test_probabilities_sum_to_one_in_every_context(corpus, tmp_path):
    sentences = CORPORA[corpus]
    model = kenlm.Model(str(estimate(sentences, tmp_path).path))
    vocabulary = {w for s in sentences for w in s.split()} - {"<s>"} | {"<unk>", "</s>"}
    for sentence in [*sentences[:20], "zzq w1 w1 xxv . w2"]:
        state = kenlm.State()
        model.BeginSentenceWrite(state)
        for word in [*sentence.split(), "</s>"]:
            following = kenlm.State()
            total = sum(10 ** model.BaseScore(state, w, following) for w in vocabulary)
            assert total == pytest.approx(1, abs=1e-5)
            model.BaseScore(state, word, following)
            state = following


@pytest.mark.parametrize("corpus", CORPORA)
def test_unknown_words_are_expensive_on_small_corpora(corpus, tmp_path):
    assert estimate(CORPORA[corpus], tmp_path).perplexity("zzq xxv qqj .") > 30


def test_a_corpus_without_words_is_refused(tmp_path):
    with pytest.raises(TextmorphError, match="no words"):
        estimate(["", " "], tmp_path)


def test_a_users_arpa_loads_quietly_and_is_named_by_order_and_content(tmp_path, capfd):
    path = tmp_path / "theirs.arpa"
    path.write_bytes(BIGRAM_ARPA.encode())
    model = NgramModel(path)
    assert capfd.readouterr() == ("", "")
    assert model.name == "2gram-" + hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    assert model.perplexity("tom") == pytest.approx(10)
    assert model.perplexity("") == pytest.approx(10**1.5)
    assert model.unknown_words("tom zzq zzq") == 2


@pytest.mark.parametrize("content", [None, b"", b"hi\n", b"\xff\xfe\n", BIGRAM_ARPA[:-20].encode()])
def test_a_missing_or_bad_file_is_refused_by_name(content, tmp_path):
    path = tmp_path / "bad.arpa"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(TextmorphError, match=r"bad\.arpa"):
        NgramModel(path)
