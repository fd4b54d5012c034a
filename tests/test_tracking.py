"""Real offline W&B runs, read back from the files that `wandb sync` would upload."""

import json
import os
import signal
import struct
from unittest.mock import patch

import pytest
import wandb
from running import SVAE, commands, free_port, in_children, results, train
from tiny import settings_for
from wandb.proto.wandb_internal_pb2 import Record

from textmorph.errors import TextmorphError
from textmorph.experiment.tracking import tracking
from textmorph.models.base import Trainable

_BLOCK, _HEADER = 32768, 7  # the file is a LevelDB log
_FULL, _LAST = 1, 4


class OfflineRun:
    def __init__(self, file):
        data, place, pending, self.records = file.read_bytes(), _HEADER, b"", []
        while place + _HEADER <= len(data):
            if (left := -place % _BLOCK) < _HEADER:
                place += left
            _, size, kind = struct.unpack_from("<IHB", data, place)
            pending += data[place + _HEADER : place + _HEADER + size]
            place += _HEADER + size
            if kind in (_FULL, _LAST):
                self.records.append(Record.FromString(pending))
                pending = b""
        self.start = self.all("run")[0]
        self.config = {item.key: json.loads(item.value_json) for item in self.start.config.update}
        self.history = [dict(map(_entry, row.item)) for row in self.all("history")]
        self.names = {name for row in self.history for name in row}
        self.artifacts = [a for a in self.all("artifact") if a.type in ("dataset", "model")]

    def all(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    def series(self, name):
        return [(row["step"], row[name]) for row in self.history if name in row]


def _entry(item):
    kind = next((k for k in ("integer", "number") if item.HasField(k)), None)
    value = getattr(item, kind) if kind else json.loads(item.value_json or "null")
    return item.key or item.nested_key[0], value


def offline_runs(output_dir):
    wandb.teardown()  # waits until the files are written
    runs = map(OfflineRun, output_dir.glob("wandb/offline-run-*/*.wandb"))
    return sorted(runs, key=lambda run: run.start.start_time.ToNanoseconds())


@pytest.fixture(scope="module", autouse=True)
def no_account(tmp_path_factory):
    """Keeps W&B out of the home folder, and away from any server."""
    home = tmp_path_factory.mktemp("wandb")
    folders = {f"WANDB_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "CACHE")}
    nowhere = {"NETRC": str(home / "netrc"), "WANDB_BASE_URL": f"http://127.0.0.1:{free_port()}"}
    with patch.dict(os.environ, folders | nowhere):
        for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE"):
            os.environ.pop(name, None)
        wandb.teardown()
        yield
        wandb.teardown()


@pytest.fixture(scope="module")
def paper(no_account, overrides, tmp_path_factory):
    """The output folder of the main job, and its W&B runs by experiment."""
    folder = tmp_path_factory.mktemp("paper")
    train(*overrides, "logger=offline", "logger.tags=[mine]", f"output_dir={folder}")
    return folder, {run.config["name"]: run for run in offline_runs(folder)}


def test_each_job_is_one_run_with_its_name_config_and_commit(paper):
    folder, runs = paper
    assert list(runs) == ["ae", "svae", "exp1", "exp2"]
    for record in results(folder):
        run = runs[record["name"]]
        assert run.config["model"] == record["config"]["model"]
        assert (run.config["commit"], run.config["run"]) == (record["commit"], record["run"])
        assert [ending.exit_code for ending in run.all("exit")] == [0]
    start = runs["exp2"].start
    assert (start.display_name, start.run_group) == ("exp2-quick-lr1e-05-seed0", "exp2-quick")
    assert set(start.tags) == {"exp2", "quick", "gpt2", "mine"}


def test_all_models_log_the_same_names(paper):
    _, runs = paper
    names = {name: run.names for name, run in runs.items()}
    assert names["exp1"] == names["exp2"] == names["ae"] | {"figures/triplet-funnel"}
    assert names["svae"] == names["ae"] | {"train/kl", "train/kl_weight", "val/kl", "val/kl_weight"}
    assert {"train/loss", "train/tokens_per_second", "val/loss", "val/arss"} <= names["ae"]
    assert {"test/arss", "test/samples", "test/morphs", "test_paths/jd"} <= names["ae"]
    assert sum(name.startswith("figures/") for name in names["ae"]) >= 2


def test_logged_figures_are_those_of_the_run_folder(paper):
    folder, runs = paper
    for record in results(folder):
        run, name = runs[record["name"]], record["name"]
        last = {key: value for row in run.history for key, value in row.items()}
        assert last["val/loss"] == record["validation"]["loss"]
        assert last["test/sme"] == record["systems"][name]["middles"]["sme"]
    assert sorted({step for step, _ in runs["exp1"].series("val/sme")}) == [4, 8]


def test_artifacts_give_the_whole_lineage_and_hold_no_weights(paper):
    artifacts = {artifact.name: artifact for artifact in paper[1]["exp1"].artifacts}

    def ancestors(name):
        inputs = json.loads(artifacts[name].metadata)["inputs"]
        return {name}.union(*map(ancestors, inputs))

    [model] = (name for name in artifacts if name.startswith("gpt2-"))
    assert artifacts[model].type == "model" and ancestors(model) == artifacts.keys()
    assert {"corpus", "pairs", "ae", "triplets"} <= {name.split("-")[0] for name in artifacts}
    assert {file.path for a in artifacts.values() for file in a.manifest.contents} == {"stage.json"}


def test_main_job_writes_one_report_of_its_four_runs(paper):
    [report] = paper[0].glob("report-*/report.html")
    assert all(name in report.read_text() for name in paper[1])


def test_wandb_lists_the_offline_runs_with_no_account(paper):
    folder, runs = paper
    [listing] = commands(["-m", "wandb", "leet", "runs", folder / "wandb"])
    assert all(run.start.display_name in listing for run in runs.values())


def test_weights_are_uploaded_on_request(overrides, tmp_path):
    logger = ["logger=offline", "logger.upload_weights=true", "evaluation.test=false"]
    train(*overrides, *SVAE, *logger, f"output_dir={tmp_path}")
    [run] = offline_runs(tmp_path)
    assert any(file.path.endswith(".safetensors") for file in run.artifacts[-1].manifest.contents)


def test_trials_are_separate_runs_of_one_group_also_after_a_crash(overrides, tmp_path):
    train("-m", *overrides, *SVAE, "logger=offline", f"output_dir={tmp_path}", "model.lr=1e30,0.01")
    crashed, finished = runs = offline_runs(tmp_path)

    assert [run.config["model"]["lr"] for run in runs] == [1e30, 0.01]
    assert [run.all("exit")[0].exit_code for run in runs] == [1, 0]
    assert crashed.start.run_id != finished.start.run_id
    [sweep] = (tmp_path / "sweeps").iterdir()
    assert crashed.start.run_group == finished.start.run_group == sweep.name


def terminated_at_third_step(arguments):
    def hook(self, batch, index):
        if index == 2:
            os.kill(os.getpid(), signal.SIGTERM)

    with patch.object(Trainable, "on_train_batch_start", hook):
        try:
            train(*arguments)
        finally:
            wandb.teardown()


def test_both_histories_of_a_resumed_job_survive(overrides, tmp_path):
    given = [*overrides, *SVAE, "seed=41", "logger=offline", f"output_dir={tmp_path}"]
    given.append("evaluation.test=false")
    assert in_children(terminated_at_third_step, given) == [143]
    train(*given)
    first, second = offline_runs(tmp_path)

    assert first.start.run_id != second.start.run_id
    assert [step for step, _ in second.series("train/loss")] == [1, 2, 3, 4]
    assert first.series("train/loss") == second.series("train/loss")[:3]


def log_once(tmp_path, logger):
    wandb.teardown()  # it reads the environment once
    settings = settings_for(["experiment=ae", f"logger={logger}", f"output_dir={tmp_path}"])
    with tracking(settings, True, "name", "group", []) as tracker:
        tracker.log({"step": 1})


@pytest.mark.parametrize(
    ("logger", "own_mode", "runs"),
    [
        ("online", "offline", 1),
        ("online", "disabled", 0),
        ("offline", "disabled", 0),
        ("offline", "online", 1),
        ("none", "offline", 0),
    ],
)
def test_the_more_private_mode_wins(tmp_path, monkeypatch, logger, own_mode, runs):
    monkeypatch.setenv("WANDB_MODE", own_mode)
    log_once(tmp_path, logger)
    assert len(offline_runs(tmp_path)) == len(list(tmp_path.glob("wandb/*run-*"))) == runs


def test_online_without_an_account_is_an_error_and_not_a_prompt(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    with pytest.raises(TextmorphError, match="wandb login"):
        log_once(tmp_path, "online")


def test_trials_of_a_wandb_agent_are_grouped_by_their_sweep(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "abc")
    log_once(tmp_path, "offline")
    assert offline_runs(tmp_path)[0].start.run_group == "sweep-abc"
