import io
import json
import subprocess
import sys

import pytest

from textmorph import TextmorphError
from textmorph.cli import main
from textmorph.morphing.morpher import Scored
from textmorph.tables import read_all

TRIPLET = ("start", "middle", "end")


class Joiner:
    """Stands in for the models, so that these tests are about the command line alone."""

    batch_size, encoder = 2, "none"
    stop_at = None

    def __init__(self):
        self.asked = []

    def middles(self, pairs, at=0.5):
        for start, _ in pairs:
            if start == self.stop_at:
                raise KeyboardInterrupt
            if start == "Too long.":
                raise TextmorphError("too many tokens")
        self.asked += pairs
        return [f"{start} {at} {end}" for start, end in pairs]

    def paths(self, pairs, steps):
        return [[s, *(f"Step {n}." for n in range(min(steps, 5))), e] for s, e in pairs]

    def all_alternatives(self, pairs, count, at):
        return [self.locate([f"Option {n}." for n in range(count)], *pair) for pair in pairs]

    def locate(self, sentences, start, end):
        return [Scored(sentence, 0.5, 0.25) for sentence in sentences]


@pytest.fixture
def morpher(monkeypatch, tmp_path):
    joiner = Joiner()
    monkeypatch.setattr("textmorph.morphing.morpher.Morpher", lambda *_: joiner)
    monkeypatch.chdir(tmp_path)
    return joiner


@pytest.fixture
def scorer(monkeypatch, tmp_path, tiny_scorer):
    monkeypatch.setattr("textmorph.scoring.scorer.Scorer", lambda *_, **__: tiny_scorer)
    monkeypatch.chdir(tmp_path)
    return tiny_scorer


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["middle", "Only one."],
        ["middle", "", "B."],
        ["middle", "A.", "B.", "--at", "2"],
        ["middle", "A.", "B.", "--checkpoint", "missing"],
        ["morph", "--pairs", "missing.tsv"],
        ["score", "missing.tsv"],
    ],
    ids=" ".join,
)
def test_help_and_usage_errors_import_no_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "textmorph", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == (0 if arguments == ["--help"] else 2)
    assert " torch" not in done.stderr
    assert "Traceback" not in done.stderr


def test_middle_prints_one_sentence_or_its_alternatives(morpher, capsys):
    assert main(["middle", "A.", "B.", "--at", "0.25"]) == 0
    assert main(["middle", "A.", "B.", "--alternatives", "2"]) == 0
    assert capsys.readouterr().out == "A. 0.25 B.\nOption 0.\nOption 1.\n"


def test_json_has_the_scores(morpher, capsys):
    main(["middle", "A.", "B.", "--json"])
    assert json.loads(capsys.readouterr().out) == {
        "start": "A.",
        "middle": "Option 0.",
        "end": "B.",
        "to_start": 0.5,
        "to_end": 0.25,
        "encoder": "none",
    }


def test_a_path_in_a_pipe_is_plain_and_a_short_one_says_so_on_stderr(morpher, capsys):
    main(["morph", "A.", "B.", "--steps", "7"])
    out, err = capsys.readouterr()
    assert out.splitlines() == ["A.", *(f"Step {n}." for n in range(5)), "B."]
    assert err == "Only 5 of the 7 steps fit between these sentences.\n"


def test_a_path_on_a_terminal_highlights_changes(morpher, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    main(["morph", "A.", "B.", "--steps", "2"])
    assert capsys.readouterr().out.splitlines()[2] == "Step \x1b[1;36m1\x1b[0m."


def test_bad_rows_keep_their_place_and_cost_the_others_nothing(morpher, tmp_path, capsys):
    (tmp_path / "in.tsv").write_text("End\tStart\nB.\tA.\n\tNo end.\nD.\tToo long.\nF.\tNone\n")
    assert main(["middle", "--pairs", "in.tsv", "--output", "out.tsv"]) == 1
    assert (tmp_path / "out.tsv").read_text().splitlines() == [
        "start\tmiddle\tend",
        "A.\tA. 0.5 B.\tB.",
        "No end.\t\t",
        "Too long.\t\tD.",
        "None\tNone 0.5 F.\tF.",
    ]
    errors = capsys.readouterr().err
    assert "in.tsv, line 3" in errors
    assert "in.tsv, line 4: too many tokens" in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tsv", "out.tsv"]


@pytest.mark.parametrize(("again", "redone"), [([], 3), (["--at", "0.3"], 7)])
def test_an_interrupted_batch_goes_on_unless_its_settings_changed(morpher, tmp_path, again, redone):
    (tmp_path / "in.tsv").write_text("".join(f"Start {n}.\tEnd {n}.\n" for n in range(7)))
    command = ["middle", "--pairs", "in.tsv", "--output", "out.csv"]
    morpher.stop_at = "Start 5."
    assert main(command) == 130
    assert not (tmp_path / "out.csv").exists()
    with (tmp_path / "out.csv.unfinished").open("a") as journal:
        journal.write('["half a li')
    morpher.stop_at, morpher.asked = None, []
    assert main([*command, *again]) == 0
    assert len(morpher.asked) == redone
    at = again[-1] if again else 0.5
    middles = [row[1] for row in read_all(tmp_path / "out.csv", TRIPLET)]
    assert middles == [f"Start {n}. {at} End {n}." for n in range(7)]


def test_the_first_rows_of_a_file_do_not_wait_for_a_whole_batch(morpher, tmp_path, capsys):
    (tmp_path / "in.tsv").write_text("".join(f"Start {n}.\tEnd {n}.\n" for n in range(40)))
    morpher.batch_size, morpher.stop_at = 64, "Start 20."
    assert main(["middle", "--pairs", "in.tsv"]) == 130
    assert len(capsys.readouterr().out.splitlines()) == 1 + 2 + 4 + 8


def test_rows_before_an_unreadable_line_are_finished(morpher, tmp_path, capsys):
    good = "".join(f"Start {n}.\tEnd {n}.\n" for n in range(150))
    (tmp_path / "in.tsv").write_bytes(good.encode() + b"Caf\xe9.\tEnd.\n")
    morpher.batch_size = 64
    assert main(["middle", "--pairs", "in.tsv"]) == 2
    out, err = capsys.readouterr()
    assert (len(out.splitlines()), "line 151" in err) == (151, True)


def test_output_never_overwrites_the_input(morpher, tmp_path):
    (tmp_path / "in.tsv").write_text("A.\tB.\n")
    assert main(["middle", "--pairs", "in.tsv", "--output", "./in.tsv"]) == 2
    assert (tmp_path / "in.tsv").read_text() == "A.\tB.\n"


def test_pairs_come_from_standard_input(morpher, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(b"A.\tB.\n"))))
    main(["morph", "--pairs", "-", "--steps", "1"])
    assert json.loads(capsys.readouterr().out)["path"] == ["A.", "Step 0.", "B."]


def write_system(path, sample, shift, order=range(6)):
    path.write_text("".join(f"{sample[n]}\t{sample[n + shift]}\t{sample[n + 9]}\n" for n in order))
    return read_all(path, TRIPLET)


def test_score_prints_what_the_python_interface_returns(scorer, sample, tmp_path, capsys):
    triplets = write_system(tmp_path / "a.tsv", sample, 1)
    assert main(["score", "a.tsv", "--json", "--output", "rows.tsv"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == scorer.score(triplets)
    assert {
        "sme",
        "dif",
        "arss",
        "args",
        "er",
        "copy",
        "usable",
        "n",
        "signature",
    } <= printed.keys()
    assert read_all(tmp_path / "rows.tsv", TRIPLET) == triplets


def test_systems_are_paired_by_their_inputs_and_others_refused(scorer, sample, tmp_path, capsys):
    write_system(tmp_path / "a.tsv", sample, 1)
    write_system(tmp_path / "b.tsv", sample, 1, order=reversed(range(6)))
    write_system(tmp_path / "c.tsv", sample, 1, order=range(1, 7))
    main(["score", "a.tsv", "b.tsv", "--json"])
    assert json.loads(capsys.readouterr().out)["tests"]["b.tsv"]["sme"]["p"] == 1
    assert main(["score", "a.tsv", "c.tsv"]) == 2
    assert "different pairs" in capsys.readouterr().err


def test_score_reads_the_paths_that_morph_writes(morpher, scorer, tmp_path, capsys):
    main(["morph", "a b", "c d", "--output", "paths.jsonl"])
    main(["score", "paths.jsonl", "--json"])
    assert json.loads(capsys.readouterr().out)["jd"] == pytest.approx(75)
