import numpy as np
import pytest
from torchmetrics import Metric

from textmorph import Scorer, TextmorphError
from textmorph.scoring.kneser_ney import write_arpa
from textmorph.scoring.metrics import METRICS, applicable, summarise
from textmorph.scoring.ngram import NgramModel
from textmorph.scoring.scorer import jaccard_distance
from textmorph.scoring.standards import interval_of
from textmorph.scoring.statistics import by_se_interval, paired_test, results
from textmorph.text import paper_form

# Rows: strict, general only, unbalanced, not closer than SE, a strict copy.
COLUMNS = {
    "se": np.array([0.40, 0.40, 0.40, 0.60, 0.96]),
    "to_start": np.array([0.70, 0.70, 0.90, 0.50, 1.00]),
    "to_end": np.array([0.68, 0.60, 0.50, 0.50, 0.96]),
    "copy": np.array([False, False, False, False, True]),
    "empty": np.zeros(5, bool),
    "flagged": np.array([False, True, False, False, False]),
    "ppl": np.array([10.0, 20.0, np.nan, 30.0, 40.0]),
}


def test_known_values():
    assert summarise(COLUMNS) == pytest.approx(
        {
            "sme": 70.4,
            "dif": 11.2,
            "ppl": 25,
            "er": 20,
            "arss": 40,
            "args": 60,
            "copy": 20,
            "usable": 20,
            "empty": 0,
        }
    )


@pytest.mark.parametrize("size", [1, 2, 3])
def test_metrics_do_not_depend_on_batch_size_or_on_merging(size):
    for name, metric in applicable(COLUMNS).items():
        assert isinstance(metric, Metric)
        metric.update({key: column[:size] for key, column in COLUMNS.items()})
        for begin in range(size, 5, size):
            part = METRICS[name]()
            part.update({key: column[begin : begin + size] for key, column in COLUMNS.items()})
            metric.merge_state(part)
        assert float(metric.compute()) == pytest.approx(summarise(COLUMNS)[name])


@pytest.mark.parametrize(("se", "interval"), [(-0.2, 0), (0, 0), (0.1, 1), (0.99, 9), (1, 9)])
def test_scores_outside_the_unit_range_join_the_nearest_interval(se, interval):
    assert interval_of(se) == interval


def test_intervals_partition_the_rows():
    rows = by_se_interval(COLUMNS)
    assert [(row["interval"], row["n"]) for row in rows] == [
        ("0.4-0.5", 3),
        ("0.6-0.7", 1),
        ("0.9-1.0", 1),
    ]
    assert rows[0]["args"] == pytest.approx(200 / 3)


def test_the_bootstrap_interval_of_a_rate_matches_the_normal_one():
    low, high = results({"copy": np.arange(1000) < 300})["intervals"]["copy"]
    assert (low, high) == pytest.approx((27.16, 32.84), abs=0.4)


def test_the_paired_test_finds_a_small_consistent_difference_and_no_other():
    ppl = np.random.default_rng(0).uniform(10, 100, 200)
    assert paired_test({"ppl": ppl}, {"ppl": ppl + 1})["ppl"] == pytest.approx(
        {"difference": 1, "p": 1 / 1001}
    )
    assert paired_test({"ppl": ppl}, {"ppl": ppl})["ppl"]["p"] == 1
    assert paired_test({"ppl": ppl}, {"ppl": ppl[::-1]})["ppl"]["p"] == 1


def test_an_empty_middle_fails_and_is_counted(tiny_scorer):
    scores = tiny_scorer.score([("A cat sat.", "", "A dog ran.")])
    names = ("n", "empty", "er", "arss", "args", "usable", "sme", "dif")
    assert [scores[name] for name in names] == [1, 100, 100, 0, 0, 0, 0, 100]


def test_a_copy_is_known_in_any_case_and_spacing(tiny_scorer):
    scores = tiny_scorer.score([("I seem fine, don't I?", "i seem fine , don 't i ?", "No.")])
    assert (scores["copy"], scores["usable"]) == (100, 0)


def test_a_model_that_ignores_its_inputs_shows_in_the_distinct_share(tiny_scorer, sample):
    assert tiny_scorer.score([(s, "I am here.", sample[0]) for s in sample[1:5]])["distinct"] == 25


def test_ppl_is_the_mean_over_rows_with_long_enough_inputs(tiny_scorer, sample, tmp_path):
    write_arpa(map(paper_form, sample[:300]), tmp_path / "lm.arpa")
    lm = NgramModel(tmp_path / "lm.arpa")
    scorer = Scorer(lm.path, checker=tiny_scorer._checker, encoder=tiny_scorer._encoder, judge=None)
    middles = [paper_form(sample[0]), "zzq xxv qqj ."]
    scores = scorer.score([*(("a b c", m, "d e f") for m in middles), ("Go.", "x y", "d e f")])
    assert scores["ppl"] == pytest.approx(np.mean([lm.perplexity(m) for m in middles]))
    assert scores["unknown_words"] == pytest.approx(37.5)
    assert f"lm={lm.name}" in scores["signature"]
    assert "ppl" not in tiny_scorer.score([("a b c", "a", "d e f")])


def test_path_metrics_match_a_hand_calculation(tiny_scorer):
    assert jaccard_distance("a b c", "b c d") == 0.5
    scores = tiny_scorer.score_paths([["a b", "a c", "a c", "d c"]])
    assert scores["jd"] == pytest.approx(100 * (2 / 3 + 0 + 2 / 3) / 3)
    assert scores["jd_to_inputs"] == pytest.approx(100 * 2 / 3)
    assert (scores["repeats"], scores["monotone"]) == pytest.approx((100 / 3, 0))


def test_systems_scored_together_equal_each_alone(tiny_scorer, sample):
    systems = [[(sample[n], sample[n + k], sample[n + 9]) for n in range(6)] for k in (1, 2, 3)]
    for together, rows in zip(tiny_scorer.measure_systems(systems), systems, strict=True):
        assert summarise(together) == pytest.approx(summarise(tiny_scorer.measure(rows)), abs=1e-3)


@pytest.mark.parametrize("rows", [[], [("a", "b")], ["abc"], [("", "b", "c")], [("a", None, "c")]])
def test_malformed_triplets_are_refused(tiny_scorer, rows):
    with pytest.raises(TextmorphError):
        tiny_scorer.score(rows)
