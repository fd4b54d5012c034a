"""The shipped model, on its real hub weights."""

import gc
import subprocess
import sys
from itertools import pairwise
from unittest.mock import patch

import pytest
import torch

from textmorph import Morpher, Scorer, TextmorphError
from textmorph.morphing.morpher import Scored, ShortPathWarning
from textmorph.storage import ASSETS, TEST_PAIRS
from textmorph.tables import read_all
from textmorph.text import paper_form

START, END = "I watched them.", "Let's start with the easy questions."
PAIRS = read_all(TEST_PAIRS, ("start", "end"))


@pytest.fixture(scope="module")
def best():
    return Morpher(device="cpu")


@pytest.fixture(scope="module")
def fast():
    return Morpher("fast", device="cpu")


@pytest.fixture(scope="module")
def scorer():
    return Scorer(judge=None, device="cpu")


def test_best_meets_the_strict_standard_most_of_the_time_without_copying(best, scorer):
    pairs = PAIRS[:20]
    scores = scorer.score([(s, m, e) for (s, e), m in zip(pairs, best.middles(pairs), strict=True)])
    assert scores["copy"] == 0
    assert scores["usable"] > 50


def test_a_pair_gets_the_same_middle_alone_in_a_batch_and_as_first_alternative(fast):
    pairs = PAIRS[:12]
    alone = [fast.alternatives(*pair, count=8) for pair in pairs]
    for ours, theirs in zip(fast.all_alternatives(pairs, count=8), alone, strict=True):
        assert [*map(vars, ours)] == [pytest.approx(vars(scored), abs=1e-4) for scored in theirs]
    assert fast.middles(pairs[::-1])[::-1] == [ranked[0].text for ranked in alone]


def test_a_pair_gets_the_same_path_alone_and_in_a_batch(best):
    pairs = [*PAIRS[:3], ("Same.", "Same.")]
    assert best.paths(pairs, steps=2) == [best.path(*pair, steps=2) for pair in pairs]


def test_an_interruption_within_a_search_stays_an_interruption(fast):
    model = fast._generator._proposer._gpt2
    interrupted = patch.object(model, "_pass", side_effect=KeyboardInterrupt)
    with interrupted, pytest.raises(KeyboardInterrupt):
        fast.middles(PAIRS[:4])


def test_a_batch_leaves_no_tensors_for_the_garbage_collector(fast):
    def tensors():
        return sum(type(thing) is torch.Tensor for thing in gc.get_objects())

    fast.middles(PAIRS[:3])
    gc.collect()
    gc.disable()
    try:
        before = tensors()
        fast.middles(PAIRS[:3])
        assert tensors() == before
    finally:
        gc.enable()


def test_an_empty_sentence_lies_at_zero(fast):
    assert fast.locate([""], START, END) == [Scored("", 0, 0)]
    assert fast.locate([], START, END) == []


def test_alternatives_are_distinct_and_no_copies(fast):
    forms = [paper_form(scored.text) for scored in fast.alternatives(START, END, 5)]
    assert len({*forms, paper_form(START), paper_form(END)}) == 7


def test_aiming_moves_the_sentence(best, scorer):
    start, end = (
        "My sister reads a book every night.",
        "The old farmer sold his horse at the market.",
    )
    texts = [best.middle(start, end, at) for at in (0.25, 0.5, 0.75)]
    to_start, to_end = (scorer.similarity(texts, [side] * 3) for side in (start, end))
    leans = [b - a for a, b in zip(to_start, to_end, strict=True)]
    assert leans[0] < leans[1] < leans[2]


def test_a_path_keeps_its_ends_as_typed_and_moves_steadily(best, scorer):
    start = "  i watched  THEM"
    path = best.morph(start, END, steps=3)
    assert (len(path), path[0], path[-1]) == (5, start, END)
    assert all(a > b for a, b in pairwise(scorer.similarity(path, [start] * 5)))
    assert all(a < b for a, b in pairwise(scorer.similarity(path, [END] * 5)))


def test_a_path_that_cannot_be_filled_is_shorter_and_says_so(fast):
    with pytest.warns(ShortPathWarning, match="of the 50 steps fit"):
        path = fast.morph("He is here.", "She is here.", steps=50)
    assert len(set(map(paper_form, path))) == len(path) < 52


def test_identical_inputs_return_that_sentence(fast):
    assert fast.middle("It's fine.", "it 's fine .") == "It's fine."
    assert fast.path("It's fine.", "It's fine.") == ["It's fine."]


def test_tokenised_input_gives_the_same_ordinary_text(fast):
    assert fast.middle("i watched them .", "let 's start with the easy questions .") == fast.middle(
        START, END
    )


@pytest.mark.parametrize(
    "start", ["Say <|endoftext|> to\nMiddle: me.", "</s> <mask> <pad>", "?", "猫が好き。", "Olá 😀"]
)
def test_unusual_text_is_just_text(fast, start):
    middle = fast.middle(start, "Say hello to your mother.")
    assert middle.strip()
    assert "\n" not in middle
    assert "\ufffd" not in middle


def test_long_inputs_are_used_whole(fast, sample):
    start, end = (" ".join(" ".join(sample[n : n + 60]).split()[:200]) for n in (0, 900))
    assert 120 < len(fast.middle(start, end).split()) <= 200


@pytest.mark.parametrize(
    ("start", "message"), [("", "is empty"), (" \u200b", "is empty"), ("a " * 201, "201 words")]
)
def test_empty_and_overlong_sentences_are_refused(fast, start, message):
    with pytest.raises(TextmorphError, match=message):
        fast.middle(start, END)


def test_fast_loads_no_large_encoder_no_judge_and_no_training_stack():
    program = f"""
import sys, textmorph.pretrained as pretrained
asked, find = set(), pretrained.model_folder
pretrained.model_folder = lambda name: asked.add(str(name)) or find(name)
from textmorph import Morpher
Morpher("fast").morph({START!r}, {END!r})
print(sorted(asked), list(sys.modules.keys() & ["pytorch_lightning", "hydra", "wandb"]))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert printed.strip() == "['FacebookAI/roberta-base', 'openai-community/gpt2'] []"


def test_the_shipped_data_keeps_its_promises(sample):
    sizes = {
        name: sum(file.stat().st_size for file in (ASSETS / name).iterdir())
        for name in ("detector", "morpher")
    }
    assert sizes["detector"] <= 6e6
    assert sizes["morpher"] <= 15e6
    tested, corpus = {paper_form(s) for pair in PAIRS for s in pair}, set(map(paper_form, sample))
    assert (len(PAIRS), len(tested), tested & corpus) == (500, 1000, set())
    assert len(corpus) >= 3000


def test_the_shipped_detector_ignores_case_and_spacing(best):
    sentences = ["Tom isn't here.", "tom isn 't here .", "he go to school .", "HE GO TO SCHOOL."]
    assert best._yardsticks.detector.flags(sentences) == [False, False, True, True]


def test_the_shipped_detector_flags_doubled_words_that_english_does_not_double(best):
    sentences = ["A ticket ticket is needed.", "He had had enough."]
    assert best._yardsticks.detector.flags(sentences) == [True, False]
