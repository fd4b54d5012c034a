"""Training the autoencoder's decoder and the sentence VAE to write their inputs back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from textmorph.models.base import Batch, Trainable
from textmorph.morphing.recurrent import Autoencoder, MidpointModel, SentenceVae
from textmorph.morphing.vocabulary import END, PAD, UNKNOWN, Vocabulary
from textmorph.storage import link_or_copy
from textmorph.vectors.lookup import WordVectors


class _Reconstructing(Trainable):
    kind: str

    def __init__(self, network: MidpointModel, sizes: dict[str, Any], lr: float) -> None:
        super().__init__(lr)
        self.network, self.sizes = network, sizes

    def length(self, example: str) -> int:
        return example.count(" ")

    def collate(self, examples: Sequence[str]) -> Batch:
        ids = self.network.token_ids(examples)
        tokens = int((ids[:, 1:] != PAD).sum())
        return {"ids": ids, "tokens": tokens, "scored": tokens}

    def token_loss(self, inputs: Tensor, ids: Tensor, codes: Tensor) -> Tensor:
        hidden, _ = self.network.decoder(inputs[:, :-1], codes)
        targets = ids[:, 1:]
        real = targets != PAD
        return functional.cross_entropy(self.network.decoder.output(hidden[real]), targets[real])

    def generator(self) -> MidpointModel:
        return self.network

    def export(self, folder: Path) -> dict[str, Any]:
        self.network.save(folder)
        return {"kind": self.kind, "sizes": self.sizes}


class AutoencoderModule(_Reconstructing):
    kind, per_token = "ae", ("loss", "nll")
    network: Autoencoder

    def __init__(
        self, forms: Sequence[str], vectors: WordVectors, lr: float, min_count: int, **sizes: Any
    ) -> None:
        super().__init__(
            Autoencoder(Vocabulary.count(forms, min_count), vectors, **sizes), sizes, lr
        )
        self.network.fit_whitening(forms)

    def collate(self, examples: Sequence[str]) -> Batch:
        return super().collate(examples) | {"sums": self.network.sums(examples)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        loss = self.token_loss(batch["ids"], batch["ids"], self.network.whiten(batch["sums"]))
        return {"loss": loss, "nll": loss}

    def export(self, folder: Path) -> dict[str, Any]:
        for file in self.network.vectors.files:
            link_or_copy(file, folder / file.name)
        return super().export(folder)


class SentenceVaeModule(_Reconstructing):
    kind, per_token = "svae", ("nll",)
    network: SentenceVae

    def __init__(
        self,
        forms: Sequence[str],
        lr: float,
        min_count: int,
        word_dropout: float,
        kl_steepness: float,
        kl_midpoint: int,
        **sizes: Any,
    ) -> None:
        super().__init__(SentenceVae(Vocabulary.count(forms, min_count), **sizes), sizes, lr)
        self.word_dropout = word_dropout
        self.kl_steepness, self.kl_midpoint = kl_steepness, kl_midpoint

    def kl_weight(self, step: int) -> Tensor:
        return torch.tensor(self.kl_steepness * (step - self.kl_midpoint)).sigmoid()

    def drop_words(self, ids: Tensor) -> Tensor:
        if not self.training:
            return ids
        dropped = torch.rand(ids.shape, device=ids.device) < self.word_dropout
        return ids.masked_fill(dropped & (ids > END), UNKNOWN)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """`nll` is a token's; `kl` and `loss` are a sentence's. Validation takes the full ELBO."""
        ids = batch["ids"]
        mean, log_variance = self.network.encode(ids)
        latents = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        nll = self.token_loss(self.drop_words(ids), ids, latents)
        kl = (mean**2 + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        weight = self.kl_weight(self.global_step) if self.training else torch.tensor(1.0)
        loss = nll * batch["tokens"] / len(ids) + weight * kl
        return {"loss": loss, "nll": nll, "kl": kl, "kl_weight": weight}
