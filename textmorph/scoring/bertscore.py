"""BERTScore F1 without idf, rescaled with a baseline. Each distinct sentence is encoded once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textmorph.errors import TextmorphError
from textmorph.hardware import choose_device, choose_dtype, for_inference
from textmorph.packing import PackedEncoder
from textmorph.pretrained import load_encoder, load_tokenizer
from textmorph.scoring.encoders import PAPER_ENCODER, Encoder

Similarity = Callable[[Sequence[str], Sequence[str]], np.ndarray]

_CHARACTERS_AT_ONCE = 200_000
_PAIRS_AT_ONCE = 128


@dataclass(frozen=True)
class TokenVectors:
    """Unit vectors of several sentences' tokens, with their opening and closing special tokens."""

    vectors: Tensor  # [tokens, width]
    offsets: Tensor  # [sentences]
    lengths: Tensor  # [sentences]

    @classmethod
    def of(cls, states: Sequence[Tensor]) -> "TokenVectors":
        vectors = functional.normalize(torch.cat(list(states)).float(), dim=-1)
        lengths = torch.tensor([len(state) for state in states], device=vectors.device)
        return cls(vectors, lengths.cumsum(0) - lengths, lengths)

    def f1(self, firsts: Sequence[int], seconds: Sequence[int]) -> np.ndarray:
        """Raw F1 of greedy matching. Special tokens can be matched, but are not averaged over."""
        sides = torch.tensor([firsts, seconds], dtype=torch.long, device=self.vectors.device)
        scores = self.vectors.new_empty(len(firsts))
        for chunk in self.lengths[sides].amax(0).argsort().split(_PAIRS_AT_ONCE):
            (first, first_weights), (second, second_weights) = map(self._gather, sides[:, chunk])
            cosines = first @ second.mT  # [pairs, first tokens, second tokens]
            precision = (cosines.amax(2) * first_weights).sum(1)
            recall = (cosines.amax(1) * second_weights).sum(1)
            scores[chunk] = 2 * precision * recall / (precision + recall)
        return scores.cpu().numpy().astype(float)

    def _gather(self, sentences: Tensor) -> tuple[Tensor, Tensor]:
        last = self.lengths[sentences, None] - 1
        positions = torch.arange(int(last.max()) + 1, device=last.device)
        # Padding repeats the closing token, which changes no maximum.
        rows = self.offsets[sentences, None] + positions.minimum(last)
        counted = (positions > 0) & (positions < last)
        return functional.embedding(rows, self.vectors), counted / counted.sum(1, keepdim=True)


def token_rows(tokenizer: Any, sentences: Sequence[str]) -> list[list[int]]:
    """Each sentence's token ids. Nothing is cut."""
    rows = tokenizer(list(sentences))["input_ids"] if sentences else []
    for sentence, row in zip(sentences, rows, strict=True):
        if len(row) > tokenizer.model_max_length:
            raise TextmorphError(
                f"'{sentence[:40]}...' makes {len(row)} tokens; "
                f"the limit is {tokenizer.model_max_length}."
            )
    return rows


class BertScore:
    def __init__(
        self,
        encoder: Encoder = PAPER_ENCODER,
        device: str | torch.device | None = None,
        precision: str = "fp32",
    ) -> None:
        self.encoder = encoder
        self.device = choose_device(device)
        dtype = choose_dtype(precision, self.device)
        self.precision = "fp32" if dtype == torch.float32 else "bf16"
        self._tokenizer = load_tokenizer(encoder.name)
        model = load_encoder(encoder.name, num_hidden_layers=encoder.layer)
        self._encode = PackedEncoder(for_inference(model, self.device, dtype))

    @torch.inference_mode()
    def __call__(self, firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
        """One score a pair of texts, taken as given. A text with no tokens scores 0."""
        if len(firsts) != len(seconds):
            raise TextmorphError(f"Got {len(firsts)} first and {len(seconds)} second sentences.")
        scores = np.zeros(len(firsts))
        for rows, index in _chunks(firsts, seconds):
            f1 = TokenVectors.of(self.states(list(index))).f1(
                [index[firsts[row]] for row in rows], [index[seconds[row]] for row in rows]
            )
            scores[rows] = np.nan_to_num(self.encoder.rescaled(f1))
        # Exactly 1, so that rounding cannot lift a copy's SME above an SE of 1.
        scores[[a == b != "" for a, b in zip(firsts, seconds, strict=True)]] = 1.0
        return scores

    def states(self, sentences: Sequence[str]) -> list[Tensor]:
        """Each sentence's token vectors."""
        return self._encode(token_rows(self._tokenizer, sentences))


def _chunks(
    firsts: Sequence[str], seconds: Sequence[str]
) -> Iterator[tuple[list[int], dict[str, int]]]:
    """Runs of pairs whose token vectors fit in memory together, with their distinct sentences."""
    rows: list[int] = []
    index: dict[str, int] = {}
    characters = 0
    for row, pair in enumerate(zip(firsts, seconds, strict=True)):
        rows.append(row)
        for sentence in pair:
            characters += len(sentence) * (sentence not in index)
            index.setdefault(sentence, len(index))
        if characters > _CHARACTERS_AT_ONCE or row == len(firsts) - 1:
            yield rows, index
            rows, index, characters = [], {}, 0
