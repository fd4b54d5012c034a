"""The scoring models that a job's settings name, each loaded when it is first needed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textmorph.adapters import ADAPTER_FILE
from textmorph.errors import TextmorphError
from textmorph.experiment.settings import Job
from textmorph.hardware import choose_dtype
from textmorph.pretrained import model_folder
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.detector import SHIPPED_DETECTOR, Detector, detector_manifest
from textmorph.scoring.encoders import Encoder
from textmorph.scoring.gector import Gector
from textmorph.scoring.scorer import Checker, Scorer
from textmorph.storage import checkpoint_folder, content_hash


class Instruments:
    def __init__(self, settings: Job, device: torch.device) -> None:
        self.scoring, self.device = settings.scoring, device
        self.grammar = dict(settings.grammar)
        self.encoder = Encoder(**self.scoring.encoder)
        self.judge = Encoder(**self.scoring.judge) if self.scoring.judge else None
        self.is_gector = self.grammar.pop("kind") == "gector"
        if self.is_gector and not self.grammar["path"]:
            raise TextmorphError("grammar=gector needs grammar.path: its weights or a hub id.")
        self.grammar_path = checkpoint_folder(self.grammar["path"] or SHIPPED_DETECTOR)

    def fetch(self) -> None:
        """Download and check everything now, rather than fail after hours of other work."""
        choose_dtype(self.scoring.precision, self.device)
        for encoder in filter(None, [self.encoder, self.judge]):
            model_folder(encoder.name)
        if self.is_gector:
            self.checker()
        else:
            model_folder(detector_manifest(self.grammar_path)["base"])

    @property
    def search_key(self) -> list[Any]:
        """What decides the scores that data stages see. `auto` is one key on all hardware."""
        return [self.encoder, self.scoring.search_precision]

    @property
    def grammar_key(self) -> dict[str, Any]:
        if self.is_gector and not self.grammar_path.exists():
            return self.grammar
        weights = self.grammar_path if self.is_gector else self.grammar_path / ADAPTER_FILE
        threshold = None if self.is_gector else detector_manifest(self.grammar_path)["threshold"]
        key = self.grammar | {"path": content_hash(weights), "threshold": threshold}
        return key | (
            {"labels": content_hash(Path(str(key["labels"])))} if key.get("labels") else {}
        )

    @cached_property
    def _search_scorer(self) -> BertScore:
        return BertScore(self.encoder, self.device, self.scoring.search_precision)

    def search_similarity(self, firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
        return self._search_scorer(firsts, seconds)

    def checker(self, precision: str = "fp32") -> Checker:
        if self.is_gector:
            return Gector(device=str(self.device), **self.grammar)
        return Detector(self.grammar_path, self.device, precision)

    def scorer(self, lm: Path | None) -> Scorer:
        return Scorer(
            lm=lm,
            checker=self.checker(),
            encoder=self.encoder,
            judge=self.judge,
            precision=self.scoring.precision,
            device=self.device,
        )
