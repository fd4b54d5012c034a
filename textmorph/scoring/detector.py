"""Our grammar checker: an adapter on a hub encoder that scores each token, then the sentence."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from textmorph.adapters import ADAPTER_FILE, merge_adapter
from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device, choose_dtype, for_inference
from textmorph.packing import PackedEncoder
from textmorph.pretrained import load_encoder, load_tokenizer
from textmorph.scoring.bertscore import token_rows
from textmorph.storage import ASSETS, content_hash, read_manifest
from textmorph.text import ordinary, paper_form

SHIPPED_DETECTOR = ASSETS / "detector"
# Words that correct English says twice running, as in `he had had enough`.
_MAY_DOUBLE = frozenset("at bye far for ha had in is long many no on really so that very".split())  # noqa: SIM905


def doubles_a_word(sentence: str) -> bool:
    """The encoder hardly notices `a permit permit`, so a rule does."""
    words = paper_form(sentence).split()
    return any(a == b and a.isalpha() and a not in _MAY_DOUBLE for a, b in pairwise(words))


def detector_input(sentence: str) -> str:
    """Case and spacing carry no signal, yet the text looks like what the encoder was trained on."""
    return ordinary(paper_form(sentence))


class DetectorNetwork(nn.Module):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.encoder = load_encoder(base, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
        width = self.encoder.config.hidden_size
        self.head = nn.Sequential(nn.Linear(width, 128), nn.GELU(), nn.Linear(128, 2))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Logits [sentences, (broken, unnatural)]."""
        token_logits = self.head(self.encoder(ids, attention_mask=mask).last_hidden_state)
        return _pooled(token_logits.masked_fill(~mask[..., None], -torch.inf))


def _pooled(token_logits: Tensor) -> Tensor:
    """One bad token spoils a sentence, so pool with a soft maximum. The offset is the prior."""
    return (token_logits.float() - 3).logsumexp(-2)


def detector_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder)
    if manifest["kind"] != "detector":
        raise TextmorphError(f"{folder} holds a {manifest['kind']} model, not a detector.")
    return manifest


class Reading(NamedTuple):
    faulty: float  # the mean of both heads' log-odds, which finds more errors than either
    unnatural: float  # log-odds of any tampering, grammatical nonsense included
    states: Tensor  # [tokens, width] of the layer asked for; no width without one


class Detector:
    def __init__(
        self,
        folder: Path = SHIPPED_DETECTOR,
        device: str | torch.device | None = None,
        precision: str = "fp32",
    ) -> None:
        manifest = detector_manifest(folder)
        self.base: str = manifest["base"]
        self.threshold: float = manifest["threshold"]
        self.name = f"detector-{content_hash(folder / ADAPTER_FILE)[:8]}:{self.threshold:.2f}"
        self.device = choose_device(device)
        self._tokenizer = load_tokenizer(self.base)
        network = DetectorNetwork(self.base)
        merge_adapter(network, folder)
        for_inference(network, self.device, choose_dtype(precision, self.device))
        self._encode, self._head = PackedEncoder(network.encoder), network.head

    def read(self, sentences: Sequence[str], layer: int | None = None) -> list[Reading]:
        """With `layer`, also that layer's token vectors: a BERTScore at no further cost."""

        def logits_and_states(layers: Sequence[Tensor]) -> Tensor:
            return torch.cat([self._head(layers[-1]), *([layers[layer]] if layer else [])], dim=1)

        rows = token_rows(self._tokenizer, [detector_input(sentence) for sentence in sentences])
        readings = []
        for tokens in self._encode(rows, logits_and_states):
            broken, unnatural = _pooled(tokens[:, :2]).tolist()
            readings.append(Reading((broken + unnatural) / 2, unnatural, tokens[:, 2:]))
        return readings

    def flags(self, sentences: Sequence[str]) -> list[bool]:
        return [
            reading.faulty > self.threshold or doubles_a_word(sentence)
            for sentence, reading in zip(sentences, self.read(sentences), strict=True)
        ]
