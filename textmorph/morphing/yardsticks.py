"""The models that rank candidates. The second judge is not among them, and must never be."""

from functools import cached_property, partial

import torch
from torch import Tensor

from textmorph.morphing.rounding import ranking_precision
from textmorph.morphing.sharing import ask
from textmorph.morphing.space import Space
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.detector import Detector, Reading
from textmorph.scoring.encoders import PAPER_ENCODER, Encoder
from textmorph.text import paper_form

# A BERTScore from the detector's own forward pass. Its baseline is fitted to the paper's scale.
DETECTOR_ENCODER = Encoder("detector", 8, 0.77)


class Yardsticks:
    """Each model is loaded when it is first needed."""

    def __init__(self, quality: str, device: torch.device) -> None:
        self._device, self._precision = device, ranking_precision(device)
        self.encoder = PAPER_ENCODER if quality == "best" else DETECTOR_ENCODER

    @cached_property
    def detector(self) -> Detector:
        return Detector(device=self._device, precision=self._precision)

    @cached_property
    def _bertscore(self) -> BertScore:
        return BertScore(PAPER_ENCODER, self._device, self._precision)

    def load(self, for_ranking: bool) -> None:
        """So that a missing model stops a command at once, rather than every row of its file."""
        if self.encoder is PAPER_ENCODER:  # the largest first, for the lowest peak of memory
            _ = self._bertscore
        if for_ranking or self.encoder is DETECTOR_ENCODER:
            _ = self.detector

    def readings(self, forms: list[str]) -> list[Reading]:
        return self.detector.read(forms, DETECTOR_ENCODER.layer)

    def exact_states(self, forms: list[str]) -> list[Tensor]:
        return self._bertscore.states(forms)

    def view(self) -> "View":
        return View(self)


class View:
    """What the yardsticks have said of one request's sentences. It is dropped with the request."""

    def __init__(self, yardsticks: Yardsticks) -> None:
        readings: dict[str, Reading] = {}

        # A method would make a cycle, and keep the vectors until the next garbage collection.
        async def rough_states(forms: list[str]) -> list[Tensor]:
            readings.update(zip(forms, await ask(yardsticks.readings, forms), strict=True))
            return [readings[form].states for form in forms]

        self._yardsticks, self._readings = yardsticks, readings
        self.fine = self.rough = Space(DETECTOR_ENCODER, rough_states)
        if yardsticks.encoder is PAPER_ENCODER:
            self.fine = Space(PAPER_ENCODER, partial(ask, yardsticks.exact_states))

    @property
    def threshold(self) -> float:
        return self._yardsticks.detector.threshold

    def faults(self, sentence: str) -> tuple[float, float]:
        """Log-odds of faulty and of unnatural, for a sentence that `rough` has seen."""
        return self._readings[paper_form(sentence)][:2]
