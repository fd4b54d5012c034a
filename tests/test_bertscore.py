import random

import numpy as np
import pytest

from textmorph import Scorer, TextmorphError
from textmorph.pretrained import load_tokenizer, model_folder
from textmorph.scoring import bertscore
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.encoders import PAPER_ENCODER, SECOND_JUDGE, Encoder
from textmorph.text import paper_form

# The pairs that the paper prints in Tables 4 and 6.
PAPER_PAIRS = [
    ("mary says she 's feeling tired .", "tom says he 's feeling tired .", 0.8060),
    ("she told me that she 'd wait for us .", "she told me that she did that for us .", 0.6030),
    ("you 're worth gold .", "you 're not old .", 0.4012),
    ("google+ is a new social network .", "tom is out of the tournament .", 0.2070),
    ("sami loved the lord .", "sami closed the box .", 0.6000),
    ("this building is new .", "tom isn 't here right now .", 0.2102),
]
STARTS, ENDS, EXPECTED = map(list, zip(*PAPER_PAIRS, strict=True))


@pytest.fixture(scope="module")
def scorer():
    return Scorer(device="cpu")


@pytest.fixture(scope="module")
def tiny(tiny_models):
    return BertScore(Encoder(str(tiny_models / "roberta"), 2, 0.6), "cpu")


def test_the_papers_examples_have_their_printed_values(scorer):
    assert scorer.similarity(STARTS, ENDS) == pytest.approx(EXPECTED, abs=0.001)


def test_ordinary_text_scores_as_its_paper_form(scorer):
    (score,) = scorer.similarity(["This building is new."], ["Tom isn\u2019t here right now."])
    assert score == pytest.approx(0.2102, abs=0.001)


def test_reported_figures_are_fp32_and_say_so(scorer):
    assert "encoder=roberta-large:L17:0.831226|precision=fp32|" in scorer.signature


def test_bf16_stays_near_fp32():
    scores = BertScore(PAPER_ENCODER, "cpu", "bf16")(STARTS, ENDS)
    assert scores == pytest.approx(EXPECTED, abs=0.02)


@pytest.mark.parametrize("encoder", [PAPER_ENCODER, SECOND_JUDGE], ids=str)
def test_equals_the_bert_score_package(encoder, sample):
    from bert_score import BERTScorer

    forms = [paper_form(sentence) for sentence in random.Random(0).sample(sample, 16)]
    reference = BERTScorer(str(model_folder(encoder.name)), num_layers=encoder.layer, device="cpu")
    reference._tokenizer = load_tokenizer(encoder.name)  # its own loses the leading space
    expected = encoder.rescaled(reference.score(forms[:8], forms[8:])[2].numpy())
    assert BertScore(encoder, "cpu")(forms[:8], forms[8:]) == pytest.approx(expected, abs=1e-3)


def test_a_score_does_not_depend_on_batch_order_side_or_chunk(tiny, sample, monkeypatch):
    firsts, seconds = (random.Random(seed).choices(sample[:400], k=150) for seed in (0, 1))
    alone = np.array([tiny([a], [b])[0] for a, b in zip(firsts, seconds, strict=True)])
    assert tiny(firsts, seconds) == pytest.approx(alone, abs=1e-5)
    assert tiny(seconds[::-1], firsts[::-1])[::-1] == pytest.approx(alone, abs=1e-5)
    monkeypatch.setattr(bertscore, "_CHARACTERS_AT_ONCE", 300)
    assert tiny(firsts, seconds) == pytest.approx(alone, abs=1e-5)


def test_empty_scores_zero_and_identical_scores_one(tiny):
    assert tiny(["", "a cat .", ""], ["a cat .", "a cat .", ""]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["roberta", "gpt2"])
def test_text_that_looks_like_a_special_token_is_text(tiny_models, name):
    tokenizer = load_tokenizer(tiny_models / name)
    ids = tokenizer.encode("a </s> <pad> <mask> <|endoftext|> b", add_special_tokens=False)
    assert set(ids).isdisjoint(tokenizer.all_special_ids)


def test_a_sentence_past_the_encoders_limit_is_refused_not_cut(tiny):
    with pytest.raises(TextmorphError, match="the limit is 512"):
        tiny(["zq " * 600], ["a cat ."])


def test_an_encoder_without_a_baseline_is_an_error():
    with pytest.raises(TextmorphError, match="needs a baseline"):
        Encoder("some/model", 3, None)


def test_a_missing_model_is_named_with_the_next_step(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(
        TextmorphError, match=r"'nobody/nothing' is not on this machine.*hf download"
    ):
        model_folder("nobody/nothing")
