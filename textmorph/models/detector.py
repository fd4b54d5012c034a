"""Training the grammar detector on damaged sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textmorph.adapters import add_adapters, save_adapter
from textmorph.batching import padded
from textmorph.data.damage import Example
from textmorph.errors import TextmorphError
from textmorph.models.base import Batch, Trainable
from textmorph.pretrained import load_tokenizer
from textmorph.scoring.detector import DetectorNetwork, detector_input


class DetectorModule(Trainable):
    def __init__(
        self,
        base: str,
        lr: float,
        adapter_rank: int,
        adapted_layers: int,
        false_alarm_rate: float,
    ) -> None:
        super().__init__(lr, decay=True)
        self.base, self.false_alarm_rate = base, false_alarm_rate
        self.tokenizer = load_tokenizer(base)
        self.network = DetectorNetwork(base)
        self.network.encoder.requires_grad_(False)
        if adapted_layers < 1:
            raise TextmorphError(f"model.adapted_layers must be at least 1, not {adapted_layers}.")
        add_adapters(self.network.encoder.encoder.layer[-adapted_layers:], adapter_rank)
        self._clean_logits = [0.0]  # until the first validation

    def length(self, example: Example) -> int:
        return len(self._ids(example))

    def _ids(self, example: Example) -> list[int]:
        return self.tokenizer.encode(detector_input(example.form))

    def collate(self, examples: Sequence[Example]) -> Batch:
        rows = [self._ids(example) for example in examples]
        return {
            "ids": padded(rows, self.tokenizer.pad_token_id),
            "targets": torch.tensor([[example.broken, example.unnatural] for example in examples]),
            "tokens": sum(map(len, rows)),
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        ids, targets = batch["ids"], batch["targets"]
        logits = self.network(ids, ids != self.tokenizer.pad_token_id)
        if not self.training:
            self._clean_logits += logits[targets[:, 1] == 0].mean(1).tolist()
        return {
            "loss": functional.binary_cross_entropy_with_logits(logits, targets),
            "accuracy": ((logits[:, 0] > 0) == (targets[:, 0] > 0.5)).float().mean(),
        }

    def on_validation_start(self) -> None:
        self._clean_logits = []

    def export(self, folder: Path) -> dict[str, Any]:
        """The threshold flags the chosen share of the clean validation sentences."""
        save_adapter(self.network, folder)
        threshold = float(np.quantile(self._clean_logits, 1 - self.false_alarm_rate))
        return {"kind": "detector", "base": self.base, "threshold": round(threshold, 4)}
