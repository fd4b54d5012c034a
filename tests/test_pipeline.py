import json
import shutil
import subprocess
import sys

import pytest
from running import pipeline_of
from tiny import ROOT, scoring_overrides, settings_for

from textmorph import Morpher, TextmorphError
from textmorph.experiment import jobs
from textmorph.experiment.cache import Cache
from textmorph.experiment.instruments import Instruments
from textmorph.experiment.launching import launch
from textmorph.experiment.pipeline import Pipeline
from textmorph.experiment.team import Team
from textmorph.hardware import choose_device
from textmorph.scoring.detector import Detector
from textmorph.storage import ASSETS, read_json
from textmorph.text import paper_form


def train(*overrides):
    return launch(jobs.train, settings_for(list(overrides)))


@pytest.fixture(scope="module")
def main_job(overrides, tmp_path_factory):
    outputs = tmp_path_factory.mktemp("main-job")
    command = [sys.executable, ROOT / "train.py", *overrides, f"output_dir={outputs}"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=outputs)
    assert done.returncode == 0, done.stderr
    runs = {read_json(path)["name"]: path.parent for path in outputs.glob("*/results.json")}
    return runs, done


def test_the_main_job_runs_four_models_and_prints_one_trial_table(main_job):
    runs, done = main_job
    assert sorted(runs) == ["ae", "exp1", "exp2", "svae"]
    assert "Trial run" in done.stdout
    assert "removed by perplexity 0, grammar" in done.stderr


def test_a_moved_checkpoint_evaluates_to_the_same_figures(main_job, tiny_models, tmp_path):
    for name, run in main_job[0].items():
        moved = shutil.copytree(run / "checkpoint", tmp_path / name)
        settings = [*scoring_overrides(tiny_models, tmp_path), f"checkpoint={moved}"]
        again = launch(jobs.evaluate, settings_for(settings, "evaluate"))
        assert (
            read_json(again / "results.json")["systems"]
            == read_json(run / "results.json")["systems"]
        )


def test_the_morpher_writes_what_was_evaluated_and_refuses_to_aim(main_job):
    run = main_job[0]["ae"]
    rows = [json.loads(line) for line in (run / "middles-ae.jsonl").read_text().splitlines()]
    morpher = Morpher(checkpoint=run, device="cpu")
    assert morpher.middles((r["start"], r["end"]) for r in rows) == [r["middle"] for r in rows]
    with pytest.raises(TextmorphError, match="only write the sentence halfway"):
        morpher.middle("A cat.", "A dog.", at=0.25)


def test_reserved_sentences_are_in_no_training_data(overrides, workspace):
    settings, team = settings_for([*overrides, "experiment=exp1"]), Team(choose_device("cpu"))
    pipeline = Pipeline(
        settings, Cache(workspace / "cache", team), Instruments(settings, team.device)
    )
    validation, test = (
        {paper_form(s) for pair in pipeline.pairs(split) for s in pair}
        for split in ("validation", "test")
    )
    splits = pipeline.sentence_splits()
    trained_on = {
        *pipeline.training_forms,
        *(form for split in splits for form in split),
        *(form for pair in pipeline.training_pairs.read("train") for form in pair[:2]),
        *(paper_form(s) for triplet in pipeline.mined.read("triplets") for s in triplet[:3]),
    }
    assert (
        len(trained_on) + len(validation) + len(test) == len(trained_on | validation | test) == 500
    )
    assert [round(len(split) / len(pipeline.training_forms), 1) for split in splits] == [0.8, 0.1]


def test_a_trained_detector_flags_the_chosen_share_of_clean_text(overrides, tiny_models, sample):
    base = f"model.base={tiny_models / 'roberta'}"
    run = train(*overrides, "experiment=detector", base, "model.false_alarm_rate=0.5")
    flags = Detector(run / "checkpoint", "cpu").flags(sample[:500])
    assert sum(flags) / 500 == pytest.approx(0.5, abs=0.25)


def test_the_teachers_global_batch_does_not_follow_the_students(overrides):
    def teachers_steps(*more):
        triplets = pipeline_of(settings_for([*overrides, "experiment=exp1", *more])).triplets
        return [stage.report["steps"] for stage in triplets.lineage() if stage.name == "ae"]

    (plain,), (accumulated,) = teachers_steps(), teachers_steps("trainer.accumulate=4")
    assert accumulated == pytest.approx(plain, abs=3)


def test_a_checker_that_is_no_detector_is_refused_before_training(overrides):
    with pytest.raises(TextmorphError, match="holds a mined model, not a detector"):
        train(*overrides, "experiment=ae", f"grammar.path={ASSETS / 'morpher'}")


def test_too_few_triplets_is_a_clear_stop(overrides):
    with pytest.raises(TextmorphError, match=r"triplets\.min_count is 9,999"):
        train(*overrides, "experiment=exp1", "triplets.min_count=9999")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "is not a file"),
        ("", "empty|no sentences"),
        ("One.\nTwo.\n", "has 2 usable sentences"),
    ],
)
def test_a_bad_corpus_stops_before_any_other_stage(overrides, tmp_path, content, message):
    if content is not None:
        (tmp_path / "corpus.txt").write_text(content)
    with pytest.raises(TextmorphError, match=message):
        train(
            *overrides,
            "experiment=ae",
            f"data.path={tmp_path}/corpus.txt",
            f"cache_dir={tmp_path}/c",
        )
    assert all(path.name.startswith("corpus") for path in (tmp_path / "c").iterdir())


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+colour=red", "colour"),
        ("model.lr=fast", "model.lr"),
        ("model.batch_size=0", "model.batch_size"),
        ("+model.colour=red", "model.colour"),
        ("model.hidden_size=big", "model.hidden_size"),
        ("trainer.precision=half", "trainer.precision"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(TextmorphError, match=message):
        settings_for(["experiment=ae", override])


def test_the_paper_scale_holds_the_papers_figures():
    exp1, exp2 = (settings_for(["scale=paper", f"experiment={e}"]) for e in ("exp1", "exp2"))
    assert (exp1.model.lr, exp2.model.lr, exp1.model.steps, exp1.model.batch_size) == (
        2e-5,
        1e-5,
        1800,
        1,
    )
    assert (exp1.pairs.train.count, exp1.pairs.test.count, exp1.evaluation.paths) == (
        10**6,
        110_000,
        10_000,
    )
    assert (exp1.data.sentences, exp1.triplets.count, exp1.triplets.max_ppl) == (80_000, 5000, 30)
    assert (exp1.teacher.lr, exp1.teacher.batch_size, exp1.teacher.options["dropout"]) == (
        1e-3,
        128,
        0.4,
    )
