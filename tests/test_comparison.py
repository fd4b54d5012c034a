import json
import os
import subprocess
import sys

import pytest

from textmorph.errors import TextmorphError
from textmorph.reporting.comparison import compare_runs, print_comparison


@pytest.fixture
def add_run(tmp_path):
    def add(name="svae", seed=0, loss=1.0, arss=None, sentences=500, **model):
        number = len(list(tmp_path.iterdir()))
        middles = {"middles": {"arss": arss, "ppl": None, "intervals": {}}}
        record = {
            "format": 1,
            "name": name,
            "config": {
                "name": name,
                "seed": seed,
                "model": {"kind": name, "lr": 0.1} | model,
                "logger": {"group": number},
                "evaluation": {"test": arss is not None},
            },
            "data": {"corpus": {"sentences": sentences}},
            "validation": {"loss": loss},
            "systems": {} if arss is None else {name: middles, "copy": {"middles": {"arss": 0}}},
        }
        file = tmp_path / f"run-{number}" / "results.json"
        file.parent.mkdir()
        file.write_text(json.dumps(record))
        os.utime(file, (number, number))

    return add


def test_seeds_give_a_mean_and_a_sample_deviation(add_run, tmp_path):
    for seed, loss in enumerate([1.0, 2.0, 6.0]):
        add_run(seed=seed, loss=loss, arss=10 * loss)
    [row] = compare_runs(tmp_path)

    assert (row.seeds, row.settings) == ([0, 1, 2], {})
    assert row.metrics.keys() == {"val/loss", "test/arss"}
    assert row.metrics["val/loss"] == pytest.approx((3, 7**0.5, 3))
    assert row.metrics["test/arss"].mean == 30


def test_only_settings_that_differ_within_a_kind_of_model_are_listed(add_run, tmp_path):
    add_run(lr=0.1, layers=1)
    add_run(lr=0.2, layers=1)
    add_run("ae", lr=0.5, layers=2)
    assert [(row.name, row.settings) for row in compare_runs(tmp_path)] == [
        ("ae", {}),
        ("svae", {"model.lr": 0.1}),
        ("svae", {"model.lr": 0.2}),
    ]


def test_repeated_run_counts_once_and_the_newest_tested_one_is_kept(add_run, tmp_path):
    add_run(arss=10)
    add_run(arss=20)
    add_run()
    [row] = compare_runs(tmp_path)
    assert row.metrics["test/arss"] == (20, None, 1)


def test_runs_on_an_edited_corpus_are_not_averaged(add_run, tmp_path):
    add_run(seed=0, sentences=500)
    add_run(seed=1, sentences=900)
    assert [row.settings["corpus.sentences"] for row in compare_runs(tmp_path)] == [500, 900]


def test_table_shows_settings_and_spread(add_run, tmp_path, capsys):
    add_run(seed=0, loss=1.0, lr="[red]")
    add_run(seed=1, loss=3.0, lr="[red]")
    add_run(lr=0.2, arss=12.5)
    print_comparison(tmp_path)
    validation, test = capsys.readouterr().out.split("Test")

    assert "model.lr=[red]" in validation and "2 ±1.4" in validation
    assert "12.5" in test and "[red]" not in test


def test_folder_without_finished_runs_is_an_error(tmp_path):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "results.json").write_text("[]")
    with pytest.raises(TextmorphError, match="No finished runs"):
        compare_runs(tmp_path)


def test_comparing_does_not_import_torch():
    code = "import sys, textmorph.reporting.comparison; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
