"""Our grammar checker: an adapter on a hub encoder that scores each token, then the sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from textmorph.adapters import ADAPTER_FILE, merge_adapter
from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device, choose_dtype, for_inference
from textmorph.pretrained import load_encoder, load_tokenizer
from textmorph.scoring.bertscore import token_batches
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

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Logits [sentences, (broken, unnatural)], and every layer's states."""
        states = self.encoder(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        # One bad token spoils a sentence, so pool with a soft maximum. The offset is the prior.
        token_logits = self.head(states[-1]).float() - 3
        return token_logits.masked_fill(~mask[..., None], -torch.inf).logsumexp(1), states


@dataclass(frozen=True)
class Reading:
    faulty: np.ndarray  # the mean of both heads' log-odds, which finds more errors than either
    unnatural: np.ndarray  # log-odds of any tampering, grammatical nonsense included
    states: list[Tensor]


class Detector:
    def __init__(
        self,
        folder: Path = SHIPPED_DETECTOR,
        device: str | torch.device | None = None,
        precision: str = "fp32",
    ) -> None:
        manifest = read_manifest(folder)
        if manifest["kind"] != "detector":
            raise TextmorphError(f"{folder} holds a {manifest['kind']} model, not a detector.")
        self.base: str = manifest["base"]
        self.threshold: float = manifest["threshold"]
        self.name = f"detector-{content_hash(folder / ADAPTER_FILE)[:8]}:{self.threshold:.2f}"
        self.device = choose_device(device)
        self._tokenizer = load_tokenizer(self.base)
        network = DetectorNetwork(self.base)
        merge_adapter(network, folder)
        self._network = for_inference(network, self.device, choose_dtype(precision, self.device))

    @torch.inference_mode()
    def read(self, sentences: Sequence[str], layer: int | None = None) -> Reading:
        """With `layer`, also that layer's token vectors: a BERTScore at no further cost."""
        texts = [detector_input(sentence) for sentence in sentences]
        logits = np.zeros((len(texts), 2))
        kept: dict[int, Tensor] = {}
        for batch, ids, mask in token_batches(self._tokenizer, texts, self.device):
            batch_logits, states = self._network(ids, mask)
            logits[batch] = batch_logits.cpu().numpy()
            if layer is not None:
                rows = states[layer][mask].split(mask.sum(1).tolist())
                kept.update(zip(batch, rows, strict=True))
        return Reading(logits.mean(1), logits[:, 1], [kept[index] for index in sorted(kept)])

    def flags(self, sentences: Sequence[str]) -> list[bool]:
        faulty = self.read(sentences).faulty > self.threshold
        return [bool(f) or doubles_a_word(s) for f, s in zip(faulty, sentences, strict=True)]
