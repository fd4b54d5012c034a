import json
import math
import os
import shlex
import signal
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from running import SVAE, evaluate, in_children, results, train
from tiny import ROOT, scoring_overrides, settings_for, tiny_overrides

from textmorph.experiment import jobs, search
from textmorph.experiment.settings import Sweep
from textmorph.reporting.comparison import compare_runs


@pytest.fixture
def given(overrides, tmp_path):
    return [*overrides, *SVAE, f"output_dir={tmp_path}"]


def trials(output_dir):
    [file] = output_dir.glob("sweeps/*/trials.json")
    return [trial for _, trial in sorted(json.loads(file.read_text()).items())]


def fake_job(loss, kill_at=None):
    """Stands in for training where only the sweep's own logic is under test."""
    seen = []

    def job(settings, team):
        seen.append(settings)
        if len(seen) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        validation = dict.fromkeys(("loss", "arss", "args"), loss(settings))
        folder = Path(tempfile.mkdtemp(dir=settings.output_dir))
        (folder / "results.json").write_text(json.dumps({"format": 1, "validation": validation}))
        return folder

    return seen, patch.object(jobs, "train", job)


def test_grid_outlives_a_failure_and_its_command_repeats_the_winner(given, tmp_path, capsys):
    train("-m", *given, "model.lr=1e-4,-1,1e-2", "logger.tags=['two words']")
    printed = capsys.readouterr().out
    slow, quick = results(tmp_path)

    assert quick["validation"]["loss"] < slow["validation"]["loss"]
    assert printed.index("model.lr=0.01") < printed.index("model.lr=0.0001")
    assert "failed: model.lr=-1: model.lr must be above 0" in printed
    assert slow["systems"] == quick["systems"] == {}
    assert [row.settings for row in compare_runs(tmp_path)] == [
        {"model.lr": 1e-4},
        {"model.lr": 1e-2},
    ]

    python, program, *arguments = shlex.split(printed.splitlines()[-1])
    assert (python, program) == ("python", "train.py")
    train(*arguments)
    repeated = results(tmp_path)[-1]
    assert repeated["validation"] == quick["validation"]
    assert repeated["config"]["logger"]["tags"] == ["two words"]
    assert "svae" in repeated["systems"]


@pytest.mark.parametrize(
    ("choice", "winner"),
    [
        ([], "model.lr=2 seed=0"),
        (["sweep.metric=val/arss"], "model.lr=1 seed=1"),
        (["sweep.direction=maximize"], "model.lr=1 seed=1"),
    ],
)
def test_settings_rank_by_their_mean_over_seeds(tmp_path, capsys, choice, winner):
    losses = {(1, 0): 0.0, (1, 1): 9.0, (2, 0): 3.0, (2, 1): 4.0}
    with fake_job(lambda settings: losses[settings.model.lr, settings.seed])[1]:
        train("-m", "experiment=ae", f"output_dir={tmp_path}", *choice, "model.lr=1,2", "seed=0,1")
    assert capsys.readouterr().out.endswith(f"{tmp_path} {winner}\n")


def test_a_setting_that_fails_on_some_seed_cannot_win_on_the_others(tmp_path, capsys):
    losses = {(1, 0): 0.0, (2, 0): 3.0, (2, 1): 4.0}
    with fake_job(lambda settings: losses[settings.model.lr, settings.seed])[1]:
        train("-m", "experiment=ae", f"output_dir={tmp_path}", "model.lr=1,2", "seed=0,1")
    assert capsys.readouterr().out.endswith("model.lr=2 seed=0\n")


@pytest.mark.parametrize(
    ("varied", "metric"),
    [("model.lr=1,2", "loss"), ("triplets.max_ppl=20,40", "arss"), ("model.window=64,128", "arss")],
)
def test_losses_rank_trials_only_where_they_measure_one_thing(tmp_path, capsys, varied, metric):
    with fake_job(lambda settings: 1.0)[1]:
        train("-m", "experiment=exp1", f"output_dir={tmp_path}", varied)
    assert f"val/{metric}" in capsys.readouterr().out


def test_a_sweep_under_srun_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "2")
    with pytest.raises(SystemExit, match="torchrun or srun"):
        train("-m", "experiment=ae", f"output_dir={tmp_path}", "seed=0,1")


def test_a_name_of_ones_own_still_trains_all_four(tmp_path):
    seen, job = fake_job(lambda settings: 1.0)
    with job:
        train("-m", f"output_dir={tmp_path}", "name=mine")
    assert [settings.model.kind for settings in seen] == ["ae", "svae", "gpt2", "gpt2"]


def test_grid_over_all_has_a_trial_for_each_model_and_ranks_on_a_shared_metric(tmp_path, capsys):
    seen, job = fake_job(lambda settings: 1.0)
    with job:
        train("-m", f"output_dir={tmp_path}", "evaluation.test=true")
    assert [settings.name for settings in seen] == ["ae", "svae", "exp1", "exp2"]
    assert all(settings.evaluation.test for settings in seen)
    assert "val/arss" in capsys.readouterr().out


def test_sweep_fails_if_every_trial_does_and_retries_them_when_repeated(tmp_path):
    command = ["-m", "experiment=ae", f"output_dir={tmp_path}", "seed=0,1"]
    with fake_job(lambda settings: 1 / 0)[1], pytest.raises(SystemExit, match="Every trial"):
        train(*command)
    assert [t["error"] for t in trials(tmp_path)] == ["ZeroDivisionError: division by zero"] * 2
    with fake_job(lambda settings: 1.0)[1]:
        train(*command)
    assert [t["error"] for t in trials(tmp_path)] == [None, None]


def distance(settings):
    return abs(math.log10(settings.model.lr) + 3)


def run_search(output_dir, *more, kill_at=None):
    seen, job = fake_job(distance, kill_at)
    with job:
        train("experiment=svae", "sweep=lr", "sweep.trials=6", f"output_dir={output_dir}", *more)
    return seen


def killed_search(output_dir):
    run_search(output_dir, kill_at=5)


def test_killed_search_resumes_to_the_trials_of_an_unbroken_one(tmp_path):
    unbroken = run_search(tmp_path / "unbroken", "-m")
    rates = [settings.model.lr for settings in unbroken]
    assert len(set(rates)) == 6 and all(1e-5 <= rate <= 1e-2 for rate in rates)
    assert not any(settings.evaluation.test for settings in unbroken)

    assert in_children(killed_search, tmp_path / "broken") == [-signal.SIGKILL]
    assert [settings.model.lr for settings in run_search(tmp_path / "broken")] == rates[4:]
    assert len(run_search(tmp_path / "broken", "sweep.trials=7")) == 1


def test_sweep_starts_afresh_when_an_input_file_changes(tmp_path):
    corpus = tmp_path / "corpus.txt"
    for text, new_trials in [("One.", 1), ("One.", 0), ("Two.", 1)]:
        corpus.write_text(text)
        assert len(run_search(tmp_path, "sweep.trials=1", f"data.path={corpus}")) == new_trials


def test_search_closes_in_on_the_best_value_and_away_from_failures():
    sweep = Sweep(None, None, None, {"x": {"low": 0.0, "high": 1.0}}, 40, 4, 0)
    earlier = []
    for _ in range(sweep.trials):
        values = search.propose(sweep, earlier)
        earlier.append((values, abs(values["x"] - 0.2) if values["x"] < 0.6 else math.inf))
    late = sorted(cost for _, cost in earlier[20:])
    assert late[10] < 0.2  # random draws would give 0.3


@pytest.mark.parametrize("file", sorted((ROOT / "conf/sweep").glob("*.yaml")), ids=lambda f: f.stem)
def test_every_sweep_file_proposes_valid_settings(tmp_path, file):
    [settings] = run_search(tmp_path, "-m", f"sweep={file.stem}", "sweep.trials=1")
    assert settings.logger.group.startswith("sweep-svae-")


def test_parallel_submitit_trials_build_each_shared_stage_once(tiny_models, tmp_path, capsys):
    given = [*tiny_overrides(tiny_models, tmp_path), *SVAE]
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        train("-m", *given, "hydra/launcher=local", "model.lr=1e-3,1e-2,-1")
    outputs = tmp_path / "outputs"
    logs = "".join(file.read_text() for file in outputs.glob("sweeps/*/.submitit/*/*.err"))
    built = Counter(line.split(":")[0] for line in logs.splitlines() if ": building" in line)

    assert built == {"corpus": 1, "reserved": 1, "lm": 1, "svae": 2, "evaluation": 2}
    assert sorted(run["config"]["model"]["lr"] for run in results(outputs)) == [1e-3, 1e-2]
    printed = capsys.readouterr().out
    assert "model.lr must be above 0" in printed and "hydra/launcher" not in printed


def test_submitit_job_that_dies_is_one_failed_trial(tmp_path, capsys):
    from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

    asked = []

    def launch(self, job_overrides, initial_job_idx):
        asked.append(self.params)
        if "seed=0" in job_overrides[0]:
            raise RuntimeError("out of memory")
        outcome = {"run": str(tmp_path), "validation": {"loss": 1.0}}
        return [type("JobReturn", (), {"return_value": outcome})]

    command = "-m experiment=ae hydra/launcher=slurm trainer=ddp trainer.devices=4 seed=0,1"
    with patch.object(SlurmLauncher, "launch", launch):
        train(*command.split(), "trainer.num_nodes=2", f"output_dir={tmp_path}")

    assert "failed: seed=0: RuntimeError: out of memory" in capsys.readouterr().out
    assert [asked[0][key] for key in ("nodes", "tasks_per_node", "gpus_per_node")] == [2, 4, 4]


def test_command_line_of_the_wandb_sweep_is_accepted():
    sweep = yaml.safe_load((ROOT / "conf/wandb_sweep.yaml").read_text())
    values = {key: p.get("min") or p["values"][-1] for key, p in sweep["parameters"].items()}
    *fixed, arguments = sweep["command"][3:]
    settings = settings_for([*fixed, *(f"{key}={value}" for key, value in values.items())])

    assert arguments == "${args_no_hyphens}" and (ROOT / sweep["program"]).exists()
    assert (settings.model.lr, settings.model.options["latent_size"]) == (1e-5, 64)
    assert sweep["metric"]["name"].startswith("val/") and not settings.evaluation.test


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.lrr=1", "Unknown setting 'model.lrr'"),
        ("+colour=red", "Bad setting 'colour'"),
        ("experiment=exp3", "Could not find 'experiment/exp3'"),
        ("seed=first", "Bad setting 'seed'"),
        ("seed=0,1", "Add -m"),
        ("trainer.precision=8", "trainer.precision must be one of"),
        ("data.path=it's", "Cannot read the setting"),
        ("data.path=café", "Cannot read the setting"),
        ("-m model.lr=interval(0,1)", "sweep=lr"),
        ("-m +hydra.sweeper.params.seed=1", "sweepers are not used"),
        ("-m sweep.metric=test/arss", "must be a validation metric"),
        ("-m sweep.metric=val/kl", "Set sweep.direction"),
        ("-m sweep.metric=val/accuracy", "has no val/accuracy. Set sweep.metric to one of"),
        ("sweep=lr model.lr=1", "both set and searched"),
        ("sweep=lr sweep.space.model.lr.low=0", "sweep.space.model.lr must be"),
        ("sweep=lr +sweep.space.model.lrr=[1,2]", "Unknown setting 'model.lrr'"),
    ],
)
def test_bad_command_gives_one_clear_message(tmp_path, capsys, arguments, message):
    with fake_job(lambda settings: 1.0)[1], pytest.raises(SystemExit) as stopped:
        train(f"output_dir={tmp_path}", *arguments.split())
    assert stopped.value.code.startswith("error: ") and message in stopped.value.code
    assert "Traceback" not in capsys.readouterr().err


def test_own_sweep_file_is_found_through_a_config_folder(tmp_path, capsys):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/mine.yaml").write_text("defaults: [grid, _self_]\nspace: {seed: [7]}")
    [settings] = run_search(tmp_path, "-cd", tmp_path, "sweep=mine", "sweep.trials=1")
    assert settings.seed == 7 and f"train.py -cd {tmp_path} " in capsys.readouterr().out


def test_requirements_rule_out_what_hydra_cannot_run_with():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "<3.14" in project["requires-python"]
    assert not any("optuna-sweeper" in package for package in project["dependencies"])


def test_sweep_under_torchrun_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(SystemExit, match="Start the sweep once"):
        train("experiment=ae", "sweep=lr")


def test_sentences_travel_in_files_and_so_survive_any_character(given, tiny_models, tmp_path):
    train(*given, "evaluation.test=false")
    [run] = results(tmp_path)
    pair = ["Tom isn't here!", "The café says 1=1."]
    pairs = tmp_path / "café (1).tsv"
    pairs.write_text("start\tend\n" + "\t".join(pair), encoding="utf-8")
    scoring = scoring_overrides(tiny_models, tmp_path)

    evaluate(*scoring, f"output_dir={tmp_path}", f"checkpoint={run['folder']}", f'pairs="{pairs}"')

    row = json.loads((results(tmp_path)[-1]["folder"] / "middles-svae.jsonl").read_bytes())
    assert [row["start"], row["end"]] == pair
