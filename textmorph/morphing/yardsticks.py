"""The models that rank candidates. The second judge is not among them, and must never be."""

import torch
from torch import Tensor

from textmorph.morphing.space import Space
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.detector import Detector
from textmorph.scoring.encoders import PAPER_ENCODER, Encoder
from textmorph.text import paper_form

# A BERTScore from the detector's own forward pass. Its baseline is fitted to the paper's scale.
DETECTOR_ENCODER = Encoder("detector", 8, 0.77)


class Yardsticks:
    def __init__(self, quality: str, device: torch.device) -> None:
        self.detector = Detector(device=device, precision="auto")
        self.bertscore = BertScore(PAPER_ENCODER, device, "auto") if quality == "best" else None
        self.encoder = PAPER_ENCODER if self.bertscore else DETECTOR_ENCODER

    def view(self) -> "View":
        return View(self)


class View:
    """What the yardsticks have said of one request's sentences.

    Requests share nothing: at reduced precision a score depends slightly on its batch, and one
    pair's result must not depend on its neighbours in a file.
    """

    def __init__(self, yardsticks: Yardsticks) -> None:
        self._detector = yardsticks.detector
        self.threshold = self._detector.threshold
        self._logits: dict[str, tuple[float, float]] = {}
        self.rough = Space(DETECTOR_ENCODER, self._read)
        exact = yardsticks.bertscore
        self.fine = Space(exact.encoder, exact.states) if exact else self.rough

    def _read(self, forms: list[str]) -> list[Tensor]:
        reading = self._detector.read(forms, DETECTOR_ENCODER.layer)
        logits = zip(reading.faulty.tolist(), reading.unnatural.tolist(), strict=True)
        self._logits.update(zip(forms, logits, strict=True))
        return reading.states

    def faults(self, sentence: str) -> tuple[float, float]:
        """Log-odds of faulty and of unnatural, for a sentence that `rough` has seen."""
        return self._logits[paper_form(sentence)]
