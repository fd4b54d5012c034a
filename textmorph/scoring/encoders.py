"""The encoders that BERTScore is computed with. Layers and baselines are bert-score's."""

from dataclasses import dataclass

import numpy as np

from textmorph.errors import TextmorphError


@dataclass(frozen=True)
class Encoder:
    name: str
    layer: int
    baseline: float

    def __post_init__(self) -> None:
        if self.baseline is None or not 0 <= self.baseline < 1:
            raise TextmorphError(
                f"The encoder {self.name} needs a baseline: its mean F1 on unrelated sentences, "
                "from 0 up to 1. Without it every pair scores about 0.9."
            )

    def rescaled(self, f1: np.ndarray) -> np.ndarray:
        return (f1 - self.baseline) / (1 - self.baseline)

    def __str__(self) -> str:
        return f"{self.name.rstrip('/').rpartition('/')[2]}:L{self.layer}:{self.baseline:g}"


PAPER_ENCODER = Encoder("FacebookAI/roberta-large", 17, 0.83122575)
# For reporting only: no generator may consult it.
SECOND_JUDGE = Encoder("google-bert/bert-base-uncased", 9, 0.35219112)
