import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from running import (
    SVAE,
    commands,
    evaluate,
    free_port,
    in_children,
    model_options,
    results,
    slurm_tasks,
    train,
    trained,
    weights,
)
from tiny import scoring_overrides, settings_for, tiny_overrides

from textmorph.data import mining, pairs
from textmorph.experiment import evaluation, launching, pipeline
from textmorph.experiment.cache import Stage

EXPERIMENTS = ["ae", "svae", "exp1", "mined", "detector"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in the ranks: the last bits of a sum depend on how many threads share it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@contextmanager
def small_shards():
    with (
        patch.object(pairs, "SENTENCES_PER_SHARD", 40),
        patch.object(mining, "MIDDLES_PER_SHARD", 40),
        patch.object(pipeline, "_PAIRS_PER_SHARD", 40),
        patch.object(evaluation, "_PAIRS_PER_SHARD", 2),
    ):
        yield


def build_everything(models, workspace, accumulate):
    """Every stage of every kind of model. Their folders go into `stages.json`."""
    given = [*tiny_overrides(models, workspace), f"trainer.accumulate={accumulate}"]
    given += ["teacher.hidden_size=16", "teacher.steps=20"]

    def job(settings, ranks):
        folders = {}
        for experiment in EXPERIMENTS:
            stage = trained([*given, *model_options(experiment, models), "model.steps=4"], ranks)
            folders |= {s.name: str(s.folder) for s in stage.lineage() if s.name not in folders}
        if ranks.leads:
            (workspace / "stages.json").write_text(json.dumps(folders))

    with small_shards():
        launching.launch(job, settings_for(given))


@pytest.fixture(scope="module")
def one_and_two(tiny_models, tmp_path_factory):
    """The stages by name of one process and of two, at the same global batch size."""
    one, two = (tmp_path_factory.mktemp(name) for name in ("one", "two"))
    build_everything(tiny_models, one, 2)
    assert in_children(build_everything, tiny_models, two, 1, environments=slurm_tasks()) == [0, 0]
    found = [json.loads((folder / "stages.json").read_text()) for folder in (one, two)]
    return [{name: Stage(name, Path(path), ()) for name, path in f.items()} for f in found]


@pytest.mark.parametrize(
    ("stage", "file"),
    [
        ("reserved", "validation"),
        ("reserved", "test"),
        ("pairs", "train"),
        ("mined-triplets", "triplets"),
        ("filtered", "triplets"),
    ],
)
def test_sharded_stage_equals_that_of_one_process(one_and_two, stage, file):
    one, two = (stages[stage] for stages in one_and_two)
    assert one.read(file) and two.read(file) == one.read(file)
    assert two.report == one.report


@pytest.mark.parametrize("kind", ["ae", "svae", "gpt2", "mined", "detector"])
def test_two_processes_train_as_one_that_accumulates_two_batches(one_and_two, kind):
    one, two = (stages[kind] for stages in one_and_two)
    assert (one.read("stage")["settings"]["processes"], two.report["steps"]) == (1, 4)
    assert two.read("stage")["settings"]["processes"] == 2
    torch.testing.assert_close(weights(two.folder), weights(one.folder))
    for name in ("train/loss", "val/loss"):
        first, second = ([r[name] for r in s.read("history") if name in r] for s in (one, two))
        assert second == pytest.approx(first)


def evaluate_in_small_shards(*arguments):
    with small_shards():
        evaluate(*arguments)


def test_seven_pairs_on_two_processes_give_seven_rows_in_order(one_and_two, tiny_models, tmp_path):
    stages = one_and_two[0]
    seven = [pair[:2] for pair in stages["reserved"].read("test")[:7]]
    file = tmp_path / "pairs.jsonl"
    file.write_text("\n".join(json.dumps({"start": start, "end": end}) for start, end in seven))
    given = [f"checkpoint={stages['gpt2'].folder / 'model'}", f"pairs={file}", "evaluation.paths=3"]

    evaluate(*scoring_overrides(tiny_models, tmp_path / "one"), *given)
    given = [*scoring_overrides(tiny_models, tmp_path / "two"), *given]
    assert in_children(evaluate_in_small_shards, *given, environments=slurm_tasks()) == [0, 0]

    [one], [two] = (results(tmp_path / name / "outputs") for name in ("one", "two"))
    rows = map(json.loads, (two["folder"] / "middles-gpt2.jsonl").read_text().splitlines())
    assert [[row["start"], row["end"]] for row in rows] == seven
    for what, count in {"middles": 7, "paths": 3}.items():
        first, second = (
            {k: v for k, v in run["systems"]["gpt2"][what].items() if isinstance(v, int | float)}
            for run in (one, two)
        )
        assert second == pytest.approx(first, abs=1e-3) and second["n"] == count


def assert_trained_as_on_one_process(run, given):
    alone = trained([*given, f"model.lr={run['config']['model']['lr']}", "trainer.accumulate=2"])
    torch.testing.assert_close(weights(run["folder"] / "checkpoint"), weights(alone.folder))


def test_ranks_of_a_searched_trial_share_its_settings_from_the_console_script(overrides, tmp_path):
    given = [*overrides, *SVAE, f"output_dir={tmp_path}"]
    script = Path(sys.executable).with_name("textmorph")
    [printed] = commands(
        [script, "train", *given, "trainer.devices=2", "sweep=lr", "sweep.trials=2"]
    )

    runs = results(tmp_path)
    assert len({run["config"]["model"]["lr"] for run in runs}) == 2
    for run in runs:
        assert_trained_as_on_one_process(run, given)
    assert printed.splitlines()[-1].startswith("textmorph train ")


def test_two_torchrun_nodes_make_one_run_and_only_the_first_prints(overrides, tmp_path):
    given = [*overrides, *SVAE, f"output_dir={tmp_path}", "seed=3"]
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    first, second = commands(
        *([*torchrun, f"--node-rank={n}", "train.py", *given, "trainer.num_nodes=2"] for n in "01")
    )

    [run] = results(tmp_path)
    assert "svae" in first and second == ""
    assert_trained_as_on_one_process(run, given)


def train_with_a_rate_for_each_rank(given):
    with pytest.raises(SystemExit, match="The ranks differ in model"):
        train(*given, f"model.lr=0.{os.environ['SLURM_PROCID']}1")


def test_ranks_with_different_settings_are_refused(overrides):
    given = [*overrides, *SVAE]
    assert in_children(train_with_a_rate_for_each_rank, given, environments=slurm_tasks()) == [0, 0]


def test_several_nodes_without_a_launcher_are_refused(overrides):
    with pytest.raises(SystemExit, match="torchrun"):
        train(*overrides, *SVAE, "trainer.num_nodes=2")
