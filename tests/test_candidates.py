from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph.morphing.blends import Blender
from textmorph.morphing.calibration import calibrated
from textmorph.morphing.generator import CopyStart
from textmorph.morphing.merit import Candidate, Position
from textmorph.morphing.names import Names
from textmorph.morphing.paths import best_chain, bisect, steady_path
from textmorph.morphing.prompts import Prompts
from textmorph.morphing.sharing import together


def test_edits_take_each_difference_from_either_side():
    blender = Blender("Tom isn't at home.", "She isn't at work.", [False, True])
    assert set(blender.edits(0)) == {
        "Tom isn't at home.",
        "Tom isn't at work.",
        "She isn't at home.",
        "She isn't at work.",
    }


def test_splices_keep_numbers_and_spacing_and_move_the_capital():
    blender = Blender("It cost $3,200.50 in Oslo.", "We met in May, at 9:30.", [True, True])
    assert {"It cost $3,200.50 in May, at 9:30.", "We met in Oslo."} <= set(blender.splices())


@pytest.mark.parametrize(("at", "number"), [(0.5, 30), (0.25, 20)])
def test_a_number_lies_between_two_numbers(at, number):
    blender = Blender("I paid $10.", "I paid $50.", [False, False])
    assert list(blender.numbers_between(at)) == [f"I paid ${number}."]


def test_blends_never_glue_words_or_invent_a_number_beside_another_change():
    blender = Blender("It costs $5 today.", "It costs ten dollars today.", [True, True])
    assert not any("ten5" in text for text in [*blender.edits(0), *blender.splices()])
    blender = Blender("Tom was born in 1990.", "Mary was born in 2000.", [False, False])
    assert list(blender.numbers_between(0.5)) == []


def test_invented_names_and_numbers_are_known():
    invents, inputs = Names(Prompts("openai-community/gpt2")).invents, ["Ana has 3 cats.", "Go."]
    assert [invents(t, inputs) for t in ["Tom has cats.", "Go to Rome.", "Ana has 4."]] == [
        True
    ] * 3
    assert [invents(t, inputs) for t in ["She has 3 dogs.", "Maybe I'll see Ana."]] == [False] * 2


def test_a_name_stays_whole():
    splits_a_name = Names(Prompts("openai-community/gpt2")).splits_a_name
    assert splits_a_name("Maria Tanaka spoke.", ["Maria Lopez spoke.", "Kenji Tanaka spoke."])
    inputs = ["We flew to New York today.", "We drove to San Francisco."]
    assert splits_a_name("We flew to New Francisco.", inputs)
    assert splits_a_name("We drove to San today.", inputs)
    assert not splits_a_name("We flew to San Francisco today.", inputs)


def test_the_miss_is_zero_at_the_aim():
    assert Position(0.7, 0.6, 0, 0.5, 1).miss == pytest.approx(-0.1)
    assert Position(0.9, 0.7, 0, 0.25, 1).miss == pytest.approx(0)


def test_an_error_seen_on_one_candidate_corrects_those_that_share_its_words():
    def candidate(text, to_end):
        rough = Position(0.6, 0.6, 0.3, 0.5, 0.065)
        return Candidate(text, False, 0, 0, rough, Position(0.6, to_end, 0.3, 0.5, 0.005))

    weighed = [candidate("we all sat down by the river", 0.7)]
    screened = [candidate("we all sat down by the lake", 0.6), candidate("nothing alike", 0.6)]
    near, far = calibrated(screened, weighed, ("first input", "second one"))
    assert (near.to_start, near.to_end) == pytest.approx((0.6, 0.682), abs=0.002)
    assert abs(far.miss) < 0.01
    assert near.error < 0.065 < far.error


def on_a_line(sentences):
    places = np.array([float(sentence) for sentence in sentences])
    return 1 - abs(places[:, None] - places) / 64


def path_on_a_line(steps, propose):
    async def proposals(left, right):
        return propose(left, right)

    async def matrix(sentences):
        return on_a_line(sentences)

    return together([steady_path("0", "64", steps, proposals, matrix)])[0]


def test_the_chain_takes_even_steps():
    sentences = ["0", "60", "16", "30", "32", "48", "3", "64"]
    chain = best_chain(on_a_line(sentences), np.zeros(8), 3)
    assert [sentences[index] for index in chain] == ["0", "16", "32", "48", "64"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 20), st.integers(0, 1000))
def test_a_path_is_monotone_whatever_is_proposed(steps, seed):
    random = np.random.default_rng(seed)

    def propose(left, right):
        return {str(n): 0.0 for n in random.integers(-5, 70, 3)}

    path = path_on_a_line(steps, propose)
    assert (path[0], path[-1]) == ("0", "64")
    assert len(path) <= steps + 2
    assert all(int(a) < int(b) for a, b in pairwise(path))


@pytest.mark.parametrize("steps", [0, 1, 2, 5, 12])
def test_a_path_has_any_number_of_steps_when_they_fit(steps):
    def halve(left, right):
        return {str((int(left) + int(right)) // 2): 0.0}

    assert len(path_on_a_line(steps, halve)) == steps + 2


def test_the_papers_bisection_keeps_repeats_and_empty_middles():
    paths = bisect(CopyStart(), [("a", "b"), ("c", "d")], ["m", ""])
    assert paths == [["a", "a", "m", "m", "b"], ["c", "", "", "", "d"]]
