"""One W&B run a job. All models log under the same names, so that they share charts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wandb

from textmorph.errors import TextmorphError
from textmorph.experiment.cache import Stage
from textmorph.experiment.settings import Job, Logger, as_typed

_TABLE_ROWS = 200


class Tracker:
    """Without a run, as on every rank but the leader, nothing is logged."""

    def __init__(self, run: Any, settings: Logger) -> None:
        self._run, self._settings = run, settings
        self.has_history = False

    def log(self, record: Mapping[str, Any]) -> None:
        self.has_history = True
        if self._run:
            self._run.log(dict(record))

    def figures(self, prefix: str, figures: Mapping[str, Any]) -> None:
        numbers = {name: v for name, v in figures.items() if isinstance(v, int | float)}
        self.log({f"{prefix}/{name}": value for name, value in numbers.items()})

    def table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if self._run and rows:
            data = [list(row.values()) for row in rows[:_TABLE_ROWS]]
            self.log({name: wandb.Table(columns=list(rows[0]), data=data)})

    def images(self, files: Sequence[Path]) -> None:
        if self._run:
            self.log({f"figures/{file.stem}": wandb.Image(str(file)) for file in files})

    def lineage(self, model: Stage, checkpoint: Path) -> None:
        """An artifact a stage, naming its inputs. It holds the stage's files only on request."""
        for stage in model.lineage() if self._run else ():
            is_model = (stage.folder / "model").is_dir()
            artifact = wandb.Artifact(
                stage.folder.name,
                type="model" if is_model else "dataset",
                metadata=stage.read("stage"),
            )
            if self._settings.upload_weights:
                files = checkpoint if stage == model else stage.folder
                artifact.add_dir(str(files), skip_cache=True, policy="immutable")  # no copies
            else:
                artifact.add_file(str(stage.folder / "stage.json"))
            # W&B draws the edges from inputs only for online runs.
            is_input = stage != model and not self._run.offline
            (self._run.use_artifact if is_input else self._run.log_artifact)(artifact)


@contextmanager
def tracking(
    settings: Job, leads: bool, name: str, group: str, tags: Sequence[str], **config: Any
) -> Iterator[Tracker]:
    """The run is closed whatever happens, or the next job of a sweep would write into it.

    A resumed job is a new run with the whole history, so no piece overwrites another on sync.
    """
    logger = settings.logger
    mode = _mode(logger) if leads else "disabled"
    if mode == "disabled":
        yield Tracker(None, logger)
        return
    if mode == "online" and not wandb.login(prompt=False, verify=False):
        raise TextmorphError(
            "logger=online needs an account: run `wandb login` or set WANDB_API_KEY."
        )
    if sweep := os.environ.get("WANDB_SWEEP_ID"):
        group = f"sweep-{sweep}"
    Path(settings.output_dir).mkdir(parents=True, exist_ok=True)
    run = wandb.init(
        mode=mode,  # type: ignore[arg-type]
        dir=settings.output_dir,
        project=logger.project,
        entity=logger.entity,
        name=name,
        group=logger.group or group,
        tags=[*tags, *logger.tags],
        config=as_typed(settings) | config,
        settings=wandb.Settings(silent=mode != "online", console="off"),
    )
    for prefix in ("train", "val"):
        run.define_metric(f"{prefix}/*", step_metric="step")
    exit_code = 1
    try:
        yield Tracker(run, logger)
        exit_code = 0
    finally:
        run.finish(exit_code)


def _mode(logger: Logger) -> str:
    """The more private of our setting and the user's own, by WANDB_MODE or `wandb offline`."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    own = os.environ.get("WANDB_MODE")
    if "disabled" in (logger.mode, own):
        return "disabled"
    own = own or wandb.setup().settings.mode
    return {"disabled": "disabled", "offline": "offline", "dryrun": "offline"}.get(own, logger.mode)
