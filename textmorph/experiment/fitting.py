"""Running Lightning so that an interrupted fit goes on to the same weights."""

import logging
import math
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import SIGTERMException
from tqdm import tqdm

from textmorph.atomic import replacing
from textmorph.data.batches import Batches
from textmorph.errors import TextmorphError
from textmorph.experiment.launching import processes_per_node
from textmorph.experiment.settings import Model, Trainer
from textmorph.experiment.team import Team
from textmorph.hardware import choose_dtype
from textmorph.models.base import Trainable

Record = dict[str, float]
_RECORDS_PER_FIT = 100
_TERMINATED = 128 + signal.SIGTERM


def training_precision(settings: Trainer, device: torch.device) -> str:
    if settings.precision != "auto":
        return settings.precision
    if choose_dtype("auto", device) == torch.bfloat16:
        return "bf16-mixed"
    return "16-mixed" if device.type == "cuda" else "32-true"


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as file:
            torch.save(checkpoint, file)


class _Saver(pl.Callback):
    """Saves between optimiser steps: on a timer, and when the machine is being taken away.

    Lightning's own answer to SIGTERM stops within an accumulated step, exits with status 0, and
    under DDP broadcasts from the signal handler, out of turn with the other ranks.
    """

    def __init__(self, path: Path, seconds: float, team: Team) -> None:
        self.path, self.seconds, self.team = path, seconds, team
        self.saved_at, self.terminated = time.monotonic(), False

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._notice)  # Lightning puts the old handler back

    on_validation_start = on_train_start

    def _notice(self, *arguments: Any) -> None:
        self.terminated = True

    def on_train_batch_end(self, trainer: pl.Trainer, *arguments: Any) -> None:
        batches = arguments[-1] + 1
        # A fit resumed from just before a validation would skip it.
        validates = batches % trainer.val_check_batch == 0
        if batches % trainer.accumulate_grad_batches or validates:
            return
        due = time.monotonic() - self.saved_at >= self.seconds
        ranks = self.team.gather((due, self.terminated))
        stops = any(terminated for _, terminated in ranks)
        if stops or ranks[0][0]:
            trainer.save_checkpoint(self.path, weights_only=False)
            self.saved_at = time.monotonic()
        if stops:
            self.team.say(f"stopped after step {trainer.global_step:,}; the same command resumes")
            sys.exit(_TERMINATED)


class _History(pl.Callback):
    """Draws the progress bar and keeps every logged figure, through interruptions too."""

    def __init__(
        self, name: str, team: Team, log: Callable[[Record], None], probe: Callable[[], Record]
    ) -> None:
        self.name, self.team, self.log_record, self.probe = name, team, log, probe
        self.bar = tqdm(disable=True)
        self.records: list[Record] = []
        self.window: list[dict[str, Any]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"records": self.records, "windows": self._windows()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for record in state_dict["records"]:
            self._add(record)
        self.window = state_dict["windows"][self.team.rank]

    def _windows(self) -> list[list[Record]]:
        """Every rank's figures since the last record. Until now they stayed on their device."""
        return self.team.gather([{k: float(v) for k, v in entry.items()} for entry in self.window])

    def _add(self, record: Record) -> None:
        self.records.append(record)
        self.log_record(record)

    def _restart_clock(self) -> None:
        self.tokens, self.since = 0, time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.bar = tqdm(
            desc=self.name,
            total=trainer.max_steps,
            initial=trainer.global_step,
            unit="step",
            mininterval=1,
            disable=not self.team.leads,
        )
        self._restart_clock()

    def on_train_batch_end(self, trainer: pl.Trainer, *arguments: Any) -> None:
        _, figures, batch, batch_index = arguments
        # Lightning has divided the loss by the number of accumulated batches.
        self.window.append(figures | {"loss": figures["loss"] * trainer.accumulate_grad_batches})
        self.tokens += batch["tokens"] * trainer.world_size
        if (batch_index + 1) % trainer.accumulate_grad_batches:
            return
        self.bar.update()
        step = trainer.global_step
        if step % math.ceil(trainer.max_steps / _RECORDS_PER_FIT) and step < trainer.max_steps:
            return
        entries = [entry for window in self._windows() for entry in window]
        record = {f"train/{name}": fmean(entry[name] for entry in entries) for name in figures}
        _require_finite(record["train/loss"], step)
        record["train/tokens_per_second"] = self.tokens / (time.monotonic() - self.since)
        record["train/lr"] = trainer.optimizers[0].param_groups[0]["lr"]
        self._add({"step": step} | record)
        self.bar.set_postfix(loss=f"{record['train/loss']:.3f}", refresh=False)
        self.window = []
        self._restart_clock()

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.bar.close()

    def on_exception(self, trainer: pl.Trainer, *arguments: Any) -> None:
        self.bar.close()

    def on_validation_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        record = {name: float(value) for name, value in trainer.callback_metrics.items()}
        _require_finite(record["val/loss"], trainer.global_step)
        self._add(
            {"step": trainer.global_step} | record | (self.probe() if self.team.leads else {})
        )
        self._restart_clock()


def _require_finite(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise TextmorphError(f"The loss is not finite at step {step}. Lower model.lr.")


def fit(
    module: Trainable,
    batches: Batches,
    model: Model,
    settings: Trainer,
    team: Team,
    scratch: Path,
    log: Callable[[Record], None],
    probe: Callable[[], Record],
) -> list[Record]:
    """Train to the last step, validate there, and return all that was logged on the way."""
    batches_per_step = team.size * settings.accumulate
    steps = model.steps or math.ceil((model.epochs or 0) * batches.per_epoch / batches_per_step)
    checkpoint = scratch / "last.ckpt"
    history = _History(model.kind, team, log, probe)
    saver = _Saver(checkpoint, settings.checkpoint_seconds, team)
    per_node = processes_per_node() if team.size > 1 else 1
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    trainer = pl.Trainer(
        accelerator=team.device.type,
        devices=per_node,
        num_nodes=team.size // per_node,
        strategy="ddp" if team.size > 1 else "auto",
        precision=training_precision(settings, team.device),  # type: ignore[arg-type]
        plugins=[
            _AtomicCheckpoints(),
            TorchElasticEnvironment() if team.size > 1 else LightningEnvironment(),
        ],
        max_steps=steps,
        accumulate_grad_batches=settings.accumulate,
        val_check_interval=math.ceil(steps / settings.validations) * settings.accumulate,
        check_val_every_n_epoch=None,
        num_sanity_val_steps=0,
        use_distributed_sampler=False,
        callbacks=[history, saver],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    with warnings.catch_warnings():
        # Its advice on workers, resumable loaders and metric syncing is met by `Batches`.
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        resume = checkpoint if checkpoint.exists() else None
        try:
            trainer.fit(module, batches, ckpt_path=resume, weights_only=True)
        except SIGTERMException:  # it came before our handler was in place
            sys.exit(_TERMINATED)
        if "val/loss" not in history.records[-1]:
            trainer.validate(module, batches, verbose=False)
    if any(team.gather(saver.terminated)):
        sys.exit(_TERMINATED)
    return history.records
