import logging
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_runs import FIGURES, FLUENCY, JUDGE, PATHS, SIGNATURE, TRIPLETS, summary, write_run

from textmorph.errors import TextmorphError
from textmorph.reporting.changes import changed_words
from textmorph.reporting.examples import middle_examples, standard_met, worst_failures
from textmorph.reporting.report import write_report
from textmorph.reporting.runs import comparable_systems, latest_runs, read_run
from textmorph.reporting.terminal import print_runs, print_scores
from textmorph.storage import FORMAT

pytest_plugins = ["browser"]

SCRIPT = "<script>document.title = 'ran'</script> <img src=missing.png> & so on"


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def systems_of(*folders):
    return comparable_systems([read_run(folder) for folder in folders])


def squeezed_lines(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def scored(figures):
    return summary(figures) | {"signature": SIGNATURE}


@pytest.mark.parametrize(
    ("previous", "current", "marked"),
    [
        ("Tom is tired.", "Tom is very tired.", ["very"]),
        ("Tom is tired.", "TOM IS TIRED.", []),
        ("Tom is very tired.", "Tom is tired.", []),
        ("tom isn 't here .", "Tom isn\u2019t  there!", ["there!"]),
        ("She's here.", "She'd come here.", ["'d come"]),
        ("I like tea.", "We all like milk.", ["We all", "milk"]),
        ("", " New words ", ["New words"]),
        ("Anything.", "", []),
    ],
)
def test_only_new_words_are_marked(previous, current, marked):
    assert [piece for piece, changed in changed_words(previous, current) if changed] == marked


@given(st.text(), st.text())
def test_pieces_join_to_the_sentence_as_typed(previous, current):
    assert "".join(piece for piece, _ in changed_words(previous, current)) == current


@pytest.mark.parametrize("content", [None, "{", "[]", '{"format": "one"}'])
def test_a_folder_without_readable_results_is_no_run(tmp_path, content):
    if content:
        (tmp_path / "results.json").write_text(content)
    with pytest.raises(TextmorphError, match="not a finished run"):
        read_run(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(TextmorphError, match="Upgrade textmorph"):
        read_run(write_run(tmp_path, "ae", format=FORMAT + 1))


def test_labels_are_distinct_and_copy_comes_once_with_its_paths(tmp_path):
    first, second = write_run(tmp_path / "a", "exp1", bare=True), write_run(tmp_path / "b", "exp1")
    systems = systems_of(first, second, first, write_run(tmp_path / "c", "fast", "best"))
    assert [system.label for system in systems] == ["exp1 #1", "exp1 #2", "fast", "best", "copy"]
    assert len(systems[-1].paths) == 4


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"triplets": TRIPLETS[1:]}, "different pairs"),
        ({"signature": SIGNATURE.replace("abc", "xyz")}, "lm 3gram-abc against 3gram-xyz"),
    ],
)
def test_unlike_runs_are_refused_before_anything_is_written(tmp_path, difference, message):
    runs = [write_run(tmp_path / "a", "ae"), write_run(tmp_path / "b", "svae", **difference)]
    with pytest.raises(TextmorphError, match=message):
        write_report(runs, tmp_path / "report")
    assert not (tmp_path / "report").exists()


def test_untested_runs_give_no_report(tmp_path):
    with pytest.raises(TextmorphError, match="test results"):
        write_report([write_run(tmp_path)], tmp_path)


def test_latest_runs_are_the_newest_of_each_experiment_on_the_newest_pairs(tmp_path):
    oldest_first = [
        write_run(tmp_path / "superseded", "ae"),
        write_run(tmp_path / "ae", "ae"),
        write_run(tmp_path / "other-pairs", "svae", triplets=TRIPLETS[1:]),
        write_run(tmp_path / "exp1", "exp1"),
        write_run(tmp_path / "untested"),
    ]
    for time, run in enumerate(oldest_first):
        os.utime(run / "results.json", (time, time))
    assert [run.name for run in latest_runs(tmp_path)] == ["ae", "exp1"]


def test_examples_are_the_pairs_nearest_to_each_se_and_none_repeats(tmp_path):
    examples = middle_examples(systems_of(write_run(tmp_path, "ae")), (1.0, 0.8, 0.2))
    assert [example.se for example in examples] == [0.85, 0.61, 0.21]
    assert list(examples[0].rows) == ["ae"]


def test_only_middles_that_fail_are_listed_as_failures_and_each_once(tmp_path):
    middles = systems_of(write_run(tmp_path, "ae"))[0].middles
    assert [standard_met(row) for row in middles] == ["ARSS", "ARGS", None, None]
    assert [(kind, row["middle"]) for kind, row in worst_failures(middles)] == [
        ("Far from both", "I like cats."),
        ("Lopsided", "You're worth old."),
    ]


def test_the_report_in_chromium_shows_results_as_text_and_requests_nothing(
    tmp_path, page, requested, caplog
):
    caplog.set_level(logging.INFO)  # as Hydra sets it
    triplets = [(SCRIPT, "Not " + SCRIPT, SCRIPT + "!", 0.6, 0.2, 0.1), *TRIPLETS[2:]]
    name = r"_$\nocommand$ <b>"
    runs = [
        write_run(tmp_path / "a", "exp1", triplets=triplets, note="Trial run <i>."),
        write_run(tmp_path / "b", name, triplets=triplets),
    ]
    report = write_report(runs, tmp_path)
    assert not [record for record in caplog.records if record.name.startswith("fontTools")]
    page.goto(report.as_uri())

    assert requested == [report.as_uri()]
    assert page.title() == f"textmorph: exp1, {name}"
    assert page.locator("script").count() == 0
    for section in ("#middles", "#paths", "#failures"):
        assert "Not " + SCRIPT in page.inner_text(section)
    assert "Not" in page.locator("#middles mark").all_inner_texts()
    assert page.inner_text(".trial") == "exp1: Trial run <i>."
    assert SIGNATURE in page.inner_text("#origin")

    ours, papers = (row.split() for row in page.locator(".results tr").all_inner_texts()[1:3])
    assert ours[:3] == ["exp1", "58.6", "57.6\u201360.6"]
    assert papers == ["paper's", "Exp.1", "59.88", "20.08", "22.44", "16.89", "13.95", "43.09"]
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 500)") == [True] * 4
    for kind, magic in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        assert [f.read_bytes()[:4] for f in tmp_path.glob(f"figures/*.{kind}")] == [magic] * 4


def test_parts_without_data_are_left_out_of_the_report(tmp_path):
    stale = tmp_path / "figures" / "triplet-funnel.png"
    stale.parent.mkdir()
    stale.touch()
    html = write_report([write_run(tmp_path, "fast", bare=True)], tmp_path).read_text("utf-8")
    for part in ("funnel", "training pairs", "Table 7", "Table 6", "second judge", "Unk "):
        assert part not in html
    assert "PPL is left out" in html
    assert not stale.exists()


def test_runs_share_one_table_with_the_paper_within_80_columns(tmp_path, capsys):
    runs = [
        write_run(tmp_path / "a", "svae", validation={"kl": 3.25}, scale="quick"),
        write_run(tmp_path / "b", "exp1"),
        write_run(tmp_path / "c", "fast", "best"),
    ]
    print_runs(runs)
    output = capsys.readouterr().out
    lines = [" ".join(line.split()) for line in output.splitlines()]
    row = lines.index("exp1 58.6 13.3 31.4 1.5 25.0 25.0 50.0 0.0 25.0 100.0")
    assert lines[row + 1 : row + 3] == [
        "+/-" + " 2.0" * 10,
        "paper Exp.1 59.9 20.1 22.4 16.9 14.0 43.1",
    ]
    assert lines.count("SME DIF PPL Unk ER ARSS ARGS Copy Usable Distinct") == 1
    assert {"exp1 47.1 9.9 12.5 37.5", "paper SVAE 50.3 16.4", f"exp1: {runs[1]}"} <= {*lines}
    for note in ("svae: Trial run", "KL term of 3.25", "best selects", "checker toy-checker"):
        assert note in output
    unwrapped = [line for line in output.splitlines() if len(line) > 80]
    assert all(SIGNATURE in line or str(tmp_path) in line for line in unwrapped)


def test_models_that_the_paper_lacks_stand_beside_its_best(tmp_path, capsys):
    print_runs([write_run(tmp_path, "fast", bare=True)])
    assert "paper Exp.1 59.9 20.1 16.9 14.0 43.1" in squeezed_lines(capsys)


def test_a_run_without_systems_shows_its_validation_figures(tmp_path, capsys):
    print_runs([write_run(tmp_path, validation={"loss": 0.12345, "recall": 81.0})])
    assert squeezed_lines(capsys)[1:] == [
        "detector on validation data: loss=0.1235, recall=81",
        f"detector: {tmp_path}",
    ]


def test_sentences_are_neither_markup_nor_escapes_in_the_terminal(tmp_path, capsys):
    triplets = [("[red]a[/b] :cat:", "\x1b[2J b\u2028c", "End.", 0.6, 0.7, 0.7)]
    print_runs([write_run(tmp_path, "ae", triplets=triplets)])
    lines = squeezed_lines(capsys)
    assert {"start [red]a[/b] :cat:", r"ae \x1b[2J b\u2028c"} <= {*lines}


@pytest.mark.parametrize("columns", [30, 80, 200])
def test_no_figure_is_cut_at_any_width(columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    print_scores({"a/long/path/to/some/system.tsv": scored(FIGURES | FLUENCY | {"ppl": 123456.0})})
    output = " ".join(squeezed_lines(capsys))
    assert " 58.6 13.3 123456 1.5 25.0 25.0 50.0 0.0 25.0 100.0" in output
    assert "\u2026" not in output


def test_scores_star_only_real_differences_and_say_that_ppl_is_left_out(capsys):
    tests = {"b": {"sme": {"p": 0.001}, "dif": {"p": 0.05}, "judge_sme": {"p": 0.049}}}
    print_scores({"a": scored(FIGURES | JUDGE), "b": scored(FIGURES | JUDGE)}, tests)
    lines = squeezed_lines(capsys)
    assert [line for line in lines if line.startswith("p ")] == ["p *.001 .050", "p *.049"]
    assert {"PPL is left out: no 3-gram model was given.", f"Signature: {SIGNATURE}"} <= {*lines}


def test_path_scores_have_repeats_beside_jd(capsys):
    print_scores({"paths": scored(PATHS)})
    lines = squeezed_lines(capsys)
    assert "JD Repeats JD to inputs Monotone Largest step" in lines
    assert "paths 33.3 6.2 44.4 75.0 28.2" in lines


def test_reporting_imports_no_training_library():
    code = (
        "import sys, textmorph.reporting.report, textmorph.reporting.terminal\n"
        "assert not {'torch', 'pytorch_lightning', 'hydra', 'wandb'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
