"""The two jobs, training and evaluation. Each leaves one run folder and one W&B run."""

import json
import shutil
import subprocess
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from textmorph.experiment.cache import Cache, Stage
from textmorph.experiment.datasets import LM_FILE
from textmorph.experiment.evaluation import EXTRAS, Evaluator
from textmorph.experiment.instruments import Instruments
from textmorph.experiment.pipeline import Pipeline
from textmorph.experiment.settings import Evaluating, Job, Training, as_typed
from textmorph.experiment.team import Team
from textmorph.experiment.tracking import Tracker, tracking
from textmorph.morphing.generator import Pair
from textmorph.morphing.loading import SHIPPED_MORPHER
from textmorph.pretrained import model_folder
from textmorph.reporting.report import write_report
from textmorph.reporting.runs import COPY, RESULTS, metric_prefix
from textmorph.storage import (
    FORMAT,
    TEST_PAIRS,
    checkpoint_folder,
    link_or_copy,
    pairs_file,
    read_json,
    read_manifest,
    write_json,
    write_text,
)
from textmorph.tables import read_all, write_table

_PAIRS_FILE = "test-pairs.tsv"


def train(settings: Training, team: Team) -> Path:
    """Build what the model needs, train it, evaluate it. Returns the run's folder."""
    instruments = Instruments(settings, team.device)
    pipeline = Pipeline(settings, Cache(Path(settings.cache_dir), team), instruments)
    pipeline.check_inputs()
    instruments.fetch()
    if base := settings.model.options.get("base"):
        model_folder(base)

    group = f"{settings.name}-{settings.scale['name']}"
    label = f"{group}-lr{settings.model.lr:g}-seed{settings.seed}"
    tags = [settings.name, settings.scale["name"], settings.model.kind]
    run = _Run(settings, team, label, settings.name)
    with tracking(settings, team.leads, label, group, tags, **run.identity) as tracker:
        trained = pipeline.trained(settings.model, settings.seed, tracker.log)
        history = trained.read("history")
        for record in history if not tracker.has_history else ():
            tracker.log(record)  # the model was trained by an earlier job
        validation = {
            name.removeprefix("val/"): value
            for name, value in history[-1].items()
            if name != "step"
        }
        run.record |= {
            "scale": settings.scale["name"],
            "note": _trial_note(settings),
            "validation": validation,
            "data": {stage.name: stage.report for stage in trained.lineage()},
        }
        checkpoint = run.folder / "checkpoint"
        _assemble_checkpoint(checkpoint, trained, pipeline)
        run.describe(checkpoint)
        if settings.model.kind != "detector":
            evaluator = Evaluator(pipeline.cache, instruments, checkpoint / EXTRAS / LM_FILE)
            quality = next(iter(_systems(settings, checkpoint, settings.name).values()))
            stage = evaluator.evaluate(checkpoint, quality, pipeline.pairs("validation"), paths=0)
            figures = stage.report["middles"]
            validation |= {name: v for name, v in figures.items() if isinstance(v, float)}
            tracker.figures("val", validation)
            if settings.evaluation.test:
                run.test(evaluator, checkpoint, pipeline.pairs("test"), tracker)
        tracker.lineage(trained, checkpoint)
        return run.finish(tracker)


def evaluate(settings: Evaluating, team: Team) -> Path:
    checkpoint = checkpoint_folder(settings.checkpoint or SHIPPED_MORPHER)
    manifest = read_manifest(checkpoint)
    extras = checkpoint / EXTRAS
    own_pairs = extras / _PAIRS_FILE if extras.is_dir() else TEST_PAIRS
    source = pairs_file(settings.pairs) if settings.pairs else own_pairs
    pairs = [(start, end) for start, end in read_all(source, ("start", "end"))]
    lm = Path(settings.scoring.lm).expanduser() if settings.scoring.lm else extras / LM_FILE
    instruments = Instruments(settings, team.device)
    instruments.fetch()

    trained_as = read_json(extras / "config.json") if extras.is_dir() else {}
    name = trained_as.get("name", manifest["kind"])
    run = _Run(settings, team, f"evaluate-{name}", name)
    run.record["scale"] = trained_as.get("scale", {}).get("name")
    run.describe(checkpoint)
    tags = [name, manifest["kind"], "evaluation"]
    with tracking(settings, team.leads, run.label, "evaluate", tags, **run.identity) as tracker:
        has_lm = settings.scoring.lm or lm.exists()
        evaluator = Evaluator(
            Cache(Path(settings.cache_dir), team), instruments, lm if has_lm else None
        )
        run.test(evaluator, checkpoint, pairs, tracker)
        return run.finish(tracker)


class _Run:
    """A folder of results. `results.json` is written last, and marks the run as finished."""

    def __init__(self, settings: Job, team: Team, label: str, name: str) -> None:
        self.settings, self.team, self.label, self.name = settings, team, label, name
        unique = f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
        self.folder = Path(settings.output_dir) / team.agree(f"{label}-{unique}")
        self.identity = {"commit": _git_commit(), "run": self.folder.name}
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "name": name,
            **self.identity,
            "config": as_typed(settings),
            "scale": None,
            "note": None,
            "validation": {},
            "data": {},
            "systems": {},
        }

    def describe(self, checkpoint: Path) -> None:
        manifest = read_manifest(checkpoint)
        kind, step = manifest["kind"], manifest["step"]
        self.record["checkpoint"] = {"path": str(checkpoint), "kind": kind, "step": step}
        self.team.say(f"checkpoint: {checkpoint} ({kind}, final step {step:,})")

    def test(
        self, evaluator: Evaluator, checkpoint: Path, pairs: Sequence[Pair], tracker: Tracker
    ) -> None:
        systems = _systems(self.settings, checkpoint, self.name)
        for system, quality in (systems | {COPY: ""}).items():
            model = None if system == COPY else checkpoint
            stage = evaluator.evaluate(model, quality, pairs, self.settings.evaluation.paths)
            self.record["systems"][system] = summary = stage.report
            if not self.team.leads:
                continue
            middles, paths = stage.read("middles"), stage.read("paths")
            self.folder.mkdir(parents=True, exist_ok=True)
            for what, rows in {"middles": middles, "paths": paths}.items():
                lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
                write_text(self.folder / f"{what}-{system}.jsonl", lines)
            prefix = metric_prefix(system, list(systems))
            tracker.figures(prefix, summary["middles"])
            tracker.figures(f"{prefix}_paths", summary.get("paths", {}))
            tracker.table(f"{prefix}/by_interval", summary["middles"]["by_interval"])
            tracker.table(f"{prefix}/samples", middles)
            tracker.table(
                f"{prefix}/morphs", [row | {"path": "\n".join(row["path"])} for row in paths]
            )

    def finish(self, tracker: Tracker) -> Path:
        if self.team.leads:
            write_json(self.folder / RESULTS, self.record, indent=1)
            if self.record["systems"]:
                write_report([self.folder], self.folder)
                tracker.images(sorted((self.folder / "figures").glob("*.png")))
        return self.team.agree(self.folder)


def _systems(settings: Job, checkpoint: Path, name: str) -> dict[str, str]:
    """The table rows that a checkpoint gives, and the quality behind each."""
    if read_manifest(checkpoint)["kind"] != "mined":
        return {name: ""}
    return {quality: quality for quality in settings.evaluation.qualities}


def _assemble_checkpoint(folder: Path, trained: Stage, pipeline: Pipeline) -> None:
    """The model with all that evaluating it needs, under a name that only a whole one has."""
    is_detector = pipeline.settings.model.kind == "detector"
    lm = None if is_detector else pipeline.language_model.folder / LM_FILE
    if pipeline.team.leads:
        unfinished = folder.with_suffix(".unfinished")
        shutil.copytree(trained.folder / "model", unfinished, copy_function=link_or_copy)
        if lm:
            (extras := unfinished / EXTRAS).mkdir()
            link_or_copy(lm, extras / LM_FILE)
            write_table(extras / _PAIRS_FILE, ("start", "end"), pipeline.pairs("test"))
            write_json(extras / "config.json", as_typed(pipeline.settings), indent=1)
        unfinished.rename(folder)
    pipeline.team.agree(None)


def _trial_note(settings: Training) -> str | None:
    if settings.scale["name"] != "quick":
        return None
    limits = settings.triplets
    return (
        f"Trial run (scale=quick): little data, {settings.scale['gpt2']} for gpt2-medium, and "
        f"looser triplet filters (PPL < {limits.max_ppl:g}, DIF < {limits.max_dif:g}). "
        "Not comparable with the paper."
    )


def _git_commit() -> str | None:
    """Of the checkout that this package runs from, if it does."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return None
    describe = ["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    done = subprocess.run(["git", *describe], cwd=checkout, capture_output=True, text=True)
    return done.stdout.strip() or None
