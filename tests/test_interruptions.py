import os
import shutil
import signal
from unittest.mock import patch

import pytest
import torch
from running import (
    SVAE,
    evaluate,
    in_children,
    model_options,
    pipeline_of,
    results,
    slurm_tasks,
    timeless,
    train,
    trained,
    weights,
)
from tiny import scoring_overrides, settings_for, tiny_overrides

from textmorph.data import pairs
from textmorph.experiment import fitting, launching
from textmorph.experiment.cache import Stage
from textmorph.models.base import Trainable

STEPS = 9  # validations follow steps 5 and 9


def counting(owner, name, calls, signal_number=None, at=None):
    """Record the calls of a function, and send this process a signal during one of them."""
    real = getattr(owner, name)

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == at:
            os.kill(os.getpid(), signal_number)
        return real(*arguments)

    return patch.object(owner, name, counted)


def fit(overrides, signal_number=None, at=None, ranks=None):
    """The stage, and how many batches this process trained on."""
    calls = []
    with (
        counting(Trainable, "on_train_batch_start", calls, signal_number, at),
        patch.object(fitting, "_RECORDS_PER_FIT", 3),  # so that a record spans the interruption
    ):
        return trained(overrides, ranks), len(calls)


def assert_same_fit(stage, unbroken):
    assert timeless(stage.read("history")) == timeless(unbroken.read("history"))
    torch.testing.assert_close(weights(stage.folder), weights(unbroken.folder), rtol=0, atol=0)


def set_aside(stage, folder):
    return Stage(stage.name, shutil.move(stage.folder, folder / "unbroken"), ())


@pytest.mark.parametrize(
    ("experiment", "accumulate", "signal_number", "batch", "steps_kept"),
    [
        ("svae", 1, signal.SIGTERM, 4, 4),
        ("svae", 3, signal.SIGTERM, 4, 2),  # it finishes the accumulated step
        ("svae", 3, signal.SIGKILL, 20, 6),
        ("ae", 1, signal.SIGTERM, 5, 6),  # a validation is due
        ("ae", 1, signal.SIGKILL, 6, 4),
        ("exp1", 2, signal.SIGKILL, 6, 2),
        ("mined", 1, signal.SIGKILL, 8, 7),  # with a learning rate schedule
        ("detector", 1, signal.SIGTERM, 9, 9),  # only the last validation is left
    ],
)
def test_resumed_fit_equals_unbroken(
    overrides, tiny_models, tmp_path, experiment, accumulate, signal_number, batch, steps_kept
):
    given = [
        *overrides,
        *model_options(experiment, tiny_models),
        *(["model.kl_midpoint=4", "model.kl_steepness=1"] if experiment == "svae" else []),
        f"model.steps={STEPS}",
        f"trainer.accumulate={accumulate}",
        f"trainer.checkpoint_seconds={0 if signal_number == signal.SIGKILL else 999}",
        f"seed={batch}",
    ]
    unbroken = set_aside(fit(given)[0], tmp_path)

    [status] = in_children(fit, given, signal_number, batch)
    assert status == (143 if signal_number == signal.SIGTERM else -signal.SIGKILL)
    resumed, batches = fit(given)

    assert batches == (STEPS - steps_kept) * accumulate
    assert_same_fit(resumed, unbroken)
    if experiment == "svae":
        logged = [r["train/kl_weight"] for r in resumed.read("history") if "train/loss" in r]
        expected = torch.sigmoid(torch.arange(STEPS) - 4.0).view(3, 3).mean(1)
        assert logged == pytest.approx(expected.tolist())


def fit_on_ranks(overrides, at, batches):
    def job(settings, ranks):
        signalled = at if ranks.rank == 1 else None
        assert fit(overrides, signal.SIGTERM, signalled, ranks)[1] == batches

    launching.launch(job, settings_for(overrides))


def test_sigterm_to_one_rank_stops_all_and_they_resume(tiny_models, tmp_path):
    given = [*tiny_overrides(tiny_models, tmp_path), *SVAE, f"model.steps={STEPS}"]

    def finished():
        [folder] = (path for path in (tmp_path / "cache").glob("svae-*") if not path.suffix)
        return Stage("svae", folder, ())

    assert in_children(fit_on_ranks, given, None, STEPS, environments=slurm_tasks()) == [0, 0]
    unbroken = set_aside(finished(), tmp_path)
    assert in_children(fit_on_ranks, given, 4, None, environments=slurm_tasks()) == [143, 143]
    assert in_children(fit_on_ranks, given, None, STEPS - 4, environments=slurm_tasks()) == [0, 0]
    assert_same_fit(finished(), unbroken)


def search_pairs(overrides, signal_number=None, at=None):
    calls = []
    with (
        counting(pairs, "search_shard", calls, signal_number, at),
        patch.object(pairs, "SENTENCES_PER_SHARD", 25),
    ):
        return pipeline_of(settings_for(overrides)).reserved, len(calls)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stage_resumes_from_its_finished_shards(tiny_models, tmp_path, signal_number):
    given = tiny_overrides(tiny_models, tmp_path)
    stage, shards = search_pairs(given)
    unbroken = set_aside(stage, tmp_path)

    assert in_children(search_pairs, given, signal_number, 3) == [-signal_number]
    assert not stage.folder.exists()
    (stage.folder.with_suffix(".unfinished") / ".cut-off.partial").write_text("[[")
    resumed, shards_left = search_pairs(given)

    assert (shards, shards_left) == (4, 2)
    assert resumed.read("test") == unbroken.read("test")
    assert {f.name for f in resumed.folder.iterdir()} == {f.name for f in unbroken.folder.iterdir()}


def test_fit_checkpoint_holds_plain_values_only(overrides, workspace):
    in_children(fit, [*overrides, *SVAE, "seed=77"], signal.SIGTERM, 1)
    files = (workspace / "cache").glob("svae-*.unfinished/scratch/last.ckpt")
    assert 1 in [torch.load(file, weights_only=True)["global_step"] for file in files]


def test_checkpoint_is_the_final_step_even_when_validation_got_worse(overrides, tmp_path, capsys):
    given = [*SVAE, "model.lr=3", "model.steps=6", "trainer.validations=6"]
    train(*overrides, *given, f"output_dir={tmp_path}", "evaluation.test=false")
    history = trained([*overrides, *given]).read("history")
    losses = [record["val/loss"] for record in history if "val/loss" in record]
    [run] = results(tmp_path)

    assert min(losses) < losses[-1] == run["validation"]["loss"]
    assert run["checkpoint"]["step"] == 6
    assert f"{run['folder'] / 'checkpoint'} (svae, final step 6)" in capsys.readouterr().err


@pytest.mark.parametrize("experiment", ["ae", "exp1"])
def test_moved_checkpoint_evaluates_as_it_did(tiny_models, workspace, tmp_path, experiment):
    home, away = tmp_path / "home", tmp_path / "away"
    if (workspace / "cache").exists():
        shutil.copytree(workspace / "cache", home / "cache")
    train(*tiny_overrides(tiny_models, home), *model_options(experiment, tiny_models))
    [before] = results(home / "outputs")
    shutil.copytree(before["folder"] / "checkpoint", away / "model")
    shutil.rmtree(home)

    evaluate(*scoring_overrides(tiny_models, away), f"checkpoint={away / 'model'}")

    assert results(away / "outputs")[0]["systems"] == before["systems"]


@pytest.mark.parametrize(
    ("change", "rebuilt"),
    [
        ([], []),
        (["logger.tags=[a]", "trainer.checkpoint_seconds=1"], []),
        (["model.lr=1e-3"], ["gpt2"]),
        (["seed=5"], ["gpt2"]),
        (["triplets.count=50"], ["gpt2", "triplets"]),
        (["triplets.max_dif=8"], ["filtered", "gpt2", "triplets"]),
        (["pairs.train.count=150"], ["filtered", "gpt2", "pairs", "triplets"]),
        (["vectors.dimension=8"], ["ae", "filtered", "gpt2", "triplets", "vectors"]),
    ],
)
def test_changed_setting_reruns_exactly_what_depends_on_it(overrides, change, rebuilt):
    given = [*overrides, "experiment=exp1", "model.steps=2"]
    before = {stage.folder: stage.folder.stat().st_mtime_ns for stage in trained(given).lineage()}
    after = trained([*given, *change]).lineage()

    assert sorted(stage.name for stage in after if stage.folder not in before) == rebuilt
    assert all(folder.stat().st_mtime_ns == time for folder, time in before.items())


def test_stages_follow_the_content_of_the_corpus_and_not_its_path(overrides, tiny_models, tmp_path):
    def folders(*more):
        return {stage.folder for stage in trained([*overrides, *SVAE, *more]).lineage()}

    corpus = shutil.copy(tiny_models / "corpus.txt", tmp_path / "mine.txt")
    assert folders(f"data.path={corpus}") == folders()
    corpus.write_text(corpus.read_text() + "\nOne more sentence is here.")
    assert folders(f"data.path={corpus}").isdisjoint(folders())
