from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmorph.batching import similar_lengths
from textmorph.data import pairs
from textmorph.data.batches import Batches
from textmorph.data.damage import Damager
from textmorph.data.mining import mine
from textmorph.data.neighbours import NeighbourIndex
from textmorph.data.triplets import Triplet, even_over_se, filter_triplets
from textmorph.inflections import Lexicon
from textmorph.morphing.generator import Generator, Middle
from textmorph.scoring.scorer import jaccard_distance
from textmorph.text import paper_form

seeded = settings(derandomize=True, deadline=None, max_examples=50)


def overlap(firsts, seconds):
    return np.array([1 - jaccard_distance(*pair) for pair in zip(firsts, seconds, strict=True)])


@pytest.fixture(scope="module")
def forms(sample):
    return [paper_form(sentence) for sentence in sample]


def test_neighbours_come_closest_first_with_their_dice_overlap():
    index = NeighbourIndex(["a b c", "x y z", "a q r", "a b d"])
    ((others, overlaps),) = index.nearest(np.array([0]), 5)
    assert others.tolist() == [3, 2]
    assert overlaps == pytest.approx([4 / 7, 2 / 7])


def test_the_search_reaches_high_intervals_without_scoring_all_pairs(forms):
    found = pairs.search_shard(forms, NeighbourIndex(forms), overlap, 4, np.random.default_rng(0))
    assert len(found) < 2 * len(forms)
    assert min(pairs.interval_counts(se for *_, se in found)[:8]) > 20
    assert all(
        se == pytest.approx(overlap([forms[i]], [forms[j]])[0], abs=1e-4) for i, j, se in found
    )


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 15), st.integers(16, 30), st.floats(-0.2, 1))),
    st.integers(1, 40),
    st.integers(1, 4),
)
def test_chosen_pairs_respect_every_limit(candidates, count, max_uses):
    chosen = pairs.choose_pairs(candidates, count, max_uses, np.random.default_rng(0))
    assert len({pair[:2] for pair in chosen}) == len(chosen) <= count
    assert all(uses <= max_uses for uses in Counter(i for p in chosen for i in p[:2]).values())
    counts = pairs.interval_counts(se for *_, se in chosen)
    assert all(n <= pairs.quota(count, interval) for interval, n in enumerate(counts))


def test_a_short_interval_is_reported_and_not_padded():
    candidates = [(2 * n, 2 * n + 1, (n % 9) / 10 + 0.05) for n in range(90)]
    chosen = pairs.choose_pairs(candidates, 20, 1, np.random.default_rng(0))
    counts = pairs.interval_counts(se for *_, se in chosen)
    assert counts == [2] * 9 + [0]
    assert pairs.describe_shortfall(counts, 20) == "short SE intervals: 0.9-1.0 has 0 of 2"


def test_each_filter_removes_its_own_and_later_ones_never_see_those():
    middles = ["unlikely", "broken", "x y", "a b c", "a b c d"]

    class Scripted(Generator):
        def write(self, pairs):
            return [Middle(text) for text in middles]

    def similarity(firsts, seconds):
        assert {"unlikely", "broken"}.isdisjoint(firsts)
        return overlap(firsts, seconds)

    kept, removed = filter_triplets(
        [("a b", "c d", 0.1)] * 5,
        Scripted(),
        lambda text: 30 if text == "unlikely" else 29,
        lambda texts: [text == "broken" for text in texts],
        similarity,
        max_ppl=30,
        max_dif=0.05,
        min_gain=0,
    )
    assert removed == {"perplexity": 1, "grammar": 1, "sme": 1, "dif": 1}
    assert kept == [Triplet("a b", "a b c d", "c d", 0.1, 0.0)]


def test_triplets_are_thinned_to_an_even_spread():
    triplets = [Triplet("", "", "", se, 0) for se in [0.05] * 9 + [0.55]]
    assert [t.se for t in even_over_se(triplets, 20)] == [0.05, 0.05, 0.55]


def test_a_mined_middle_is_covered_by_its_two_ends():
    corpus = ["we like red apples .", "we like dogs .", "we sleep .", "buy red apples .", "go ."]
    found = mine(
        np.array([0]), corpus, corpus, NeighbourIndex(corpus), overlap, np.random.default_rng(0)
    )
    ((start, middle, end, *_),) = found
    assert (middle, {start, end}) == (corpus[0], {corpus[1], corpus[3]})


def test_the_lexicon_learns_forms_from_the_corpus():
    lines = ["to stop the box", "to stop the box", "x stopping stopped boxes", "to go to go going"]
    lexicon = Lexicon(line.split() for line in lines)
    assert lexicon.verbs["stopped"] == ("stop", "stops", "stopped", "stopped", "stopping")
    assert lexicon.verbs["went"] == ("go", "goes", "went", "gone", "going")
    assert lexicon.other_number["boxes"] == "box"


def test_a_change_of_tense_is_not_called_broken():
    corpus = ["we want to come .", "they like to come .", "he is coming .", "they come home ."]
    damager, words = Damager(corpus, 0), corpus[-1].split()
    assert {damager._wrong_verb_form(words, 1)[1] for _ in range(50)} == {"comes", "coming"}


def test_damage_is_seeded_and_never_labels_a_real_sentence_as_damaged(forms):
    examples, real = Damager(forms, 0).examples(forms, 2000), set(forms)
    assert examples == Damager(forms, 0).examples(forms, 2000)
    assert all((example.form in real) == (example.unnatural == 0) for example in examples)
    assert np.mean([example.unnatural for example in examples]) == pytest.approx(0.55, abs=0.04)


@seeded
@given(st.lists(st.integers(1, 80), max_size=60))
def test_length_batches_hold_each_row_once_within_the_budget(lengths):
    batches = list(similar_lengths(lengths, 128))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[i] for i in batch) <= 128 for batch in batches)


def test_ranks_share_out_each_epoch_and_can_start_anywhere():
    batches = Batches(range(23), [], lambda rows: {"rows": rows}, lambda n: n % 7, 4, seed=0)

    def take(first, stride, count):
        return [
            batch for batch, _ in zip(batches.stream(first, stride), range(count), strict=False)
        ]

    whole = take(0, 1, 12)
    assert sorted(row for batch in whole[:6] for row in batch["rows"]) == list(range(23))
    assert (take(1, 2, 6), take(5, 1, 7)) == (whole[1::2], whole[5:])
    assert whole[:6] != whole[6:]
