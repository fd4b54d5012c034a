"""The models that rank candidates. The second judge is not among them, and must never be."""

from functools import partial

import torch
from torch import Tensor

from textmorph.hardware import ranking_precision
from textmorph.morphing.sharing import ask
from textmorph.morphing.space import Space
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.detector import Detector, Reading
from textmorph.scoring.encoders import PAPER_ENCODER, Encoder
from textmorph.text import paper_form

# A BERTScore from the detector's own forward pass. Its baseline is fitted to the paper's scale.
DETECTOR_ENCODER = Encoder("detector", 8, 0.77)


class Yardsticks:
    def __init__(self, quality: str, device: torch.device) -> None:
        precision = ranking_precision(device)
        self.detector = Detector(device=device, precision=precision)
        self.read = partial(self.detector.read, layer=DETECTOR_ENCODER.layer)
        self.bertscore = BertScore(PAPER_ENCODER, device, precision) if quality == "best" else None
        self.encoder = PAPER_ENCODER if self.bertscore else DETECTOR_ENCODER

    def view(self) -> "View":
        return View(self)


class View:
    """What the yardsticks have said of one request's sentences. It is dropped with the request."""

    def __init__(self, yardsticks: Yardsticks) -> None:
        self._read = yardsticks.read
        self.threshold = yardsticks.detector.threshold
        self._readings: dict[str, Reading] = {}
        self.rough = Space(DETECTOR_ENCODER, self._rough_states)
        exact = yardsticks.bertscore
        self.fine = Space(exact.encoder, partial(ask, exact.states)) if exact else self.rough

    async def _rough_states(self, forms: list[str]) -> list[Tensor]:
        self._readings.update(zip(forms, await ask(self._read, forms), strict=True))
        return [self._readings[form].states for form in forms]

    def faults(self, sentence: str) -> tuple[float, float]:
        """Log-odds of faulty and of unnatural, for a sentence that `rough` has seen."""
        return self._readings[paper_form(sentence)][:2]
