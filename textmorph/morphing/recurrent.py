"""The paper's two baselines: encode both sentences, take the midpoint, decode it with a GRU."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from textmorph.batching import padded
from textmorph.morphing.generator import BatchGenerator, Middle, Pair
from textmorph.morphing.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from textmorph.storage import read_json, write_json
from textmorph.vectors.lookup import WordVectors

MAX_TOKENS = 60


class GruDecoder(nn.Module):
    """The code sets the first state and, with `remind`, joins the input at every step."""

    def __init__(
        self,
        words: int,
        code_size: int,
        embedding_size: int,
        hidden_size: int,
        layers: int,
        dropout: float,
        remind: bool,
    ) -> None:
        super().__init__()
        self.remind = remind
        self.embedding = nn.Embedding(words, embedding_size)
        self.dropout = nn.Dropout(dropout)
        self.first_state = nn.Linear(code_size, hidden_size * layers)
        self.gru = nn.GRU(
            embedding_size + code_size * remind, hidden_size, layers, batch_first=True
        )
        self.output = nn.Linear(hidden_size, words)

    def forward(
        self, ids: Tensor, codes: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        inputs = self.dropout(self.embedding(ids))  # [sentences, tokens, embedding]
        if self.remind:
            inputs = torch.cat([inputs, codes[:, None].expand(-1, ids.shape[1], -1)], dim=-1)
        if state is None:
            state = torch.stack(self.first_state(codes).chunk(self.gru.num_layers, dim=-1))
        return self.gru(inputs, state.to(inputs.dtype))

    def greedy(self, codes: Tensor) -> Tensor:
        """Ids [sentences, MAX_TOKENS], padded after the end token. Never the unknown word."""
        written = torch.full((len(codes), MAX_TOKENS), PAD, device=codes.device)
        live = torch.arange(len(codes), device=codes.device)
        ids, state = torch.full_like(live, START), None
        for position in range(MAX_TOKENS):
            hidden, state = self(ids[:, None], codes[live], state)
            logits = self.output(hidden[:, 0])
            logits[:, [PAD, UNKNOWN, START]] = -torch.inf
            written[live, position] = ids = logits.argmax(-1)
            going = ids != END
            live, ids, state = live[going], ids[going], state[:, going].contiguous()
            if not len(live):
                break
        return written


class MidpointModel(nn.Module, BatchGenerator):
    decoder: GruDecoder

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary

    @property
    def device(self) -> torch.device:
        return self.decoder.embedding.weight.device

    def codes(self, forms: Sequence[str]) -> Tensor:
        raise NotImplementedError

    def token_ids(self, forms: Sequence[str]) -> Tensor:
        return padded([self.vocabulary.encode(form) for form in forms], PAD)

    @torch.inference_mode()
    def write_batch(self, pairs: Sequence[Pair]) -> list[Middle]:
        starts, ends = zip(*pairs, strict=True)
        rows = self.decoder.greedy((self.codes(starts) + self.codes(ends)) / 2).tolist()
        return [Middle(self.vocabulary.decode(row), capped=END not in row) for row in rows]

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu().clone() for name, tensor in self.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")
        write_json(folder / "vocabulary.json", self.vocabulary.words)

    @classmethod
    def load(cls, folder: Path, **arguments: object) -> "MidpointModel":
        model = cls(Vocabulary(read_json(folder / "vocabulary.json")), **arguments)
        model.load_state_dict(load_file(folder / "weights.safetensors"))
        return model


class Autoencoder(MidpointModel):
    centre: Tensor
    whitening: Tensor

    def __init__(
        self,
        vocabulary: Vocabulary,
        vectors: WordVectors,
        embedding_size: int,
        hidden_size: int,
        layers: int,
        dropout: float,
    ) -> None:
        super().__init__(vocabulary)
        self.vectors = vectors
        size = vectors.dimension
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("whitening", torch.eye(size))
        self.decoder = GruDecoder(
            len(vocabulary.words), size, embedding_size, hidden_size, layers, dropout, remind=True
        )

    def fit_whitening(self, forms: Sequence[str]) -> None:
        """Sums vary along few directions, which hides the words. A linear map keeps midpoints."""
        sums = self.sums(forms).double()
        variances, axes = torch.linalg.eigh(sums.T.cov())
        self.centre.copy_(sums.mean(0))
        self.whitening.copy_(axes * (variances + 1e-5 * variances.mean()).rsqrt() @ axes.T)

    def sums(self, forms: Sequence[str]) -> Tensor:
        return torch.from_numpy(self.vectors.sums(forms))

    def whiten(self, sums: Tensor) -> Tensor:
        with torch.autocast(sums.device.type, enabled=False):
            return (sums - self.centre) @ self.whitening

    def codes(self, forms: Sequence[str]) -> Tensor:
        return self.whiten(self.sums(forms).to(self.device))


class SentenceVae(MidpointModel):
    def __init__(
        self,
        vocabulary: Vocabulary,
        latent_size: int,
        embedding_size: int,
        hidden_size: int,
        layers: int,
        dropout: float,
    ) -> None:
        super().__init__(vocabulary)
        words = len(vocabulary.words)
        self.encoder = nn.GRU(embedding_size, hidden_size, layers, batch_first=True)
        self.posterior = nn.Linear(hidden_size, 2 * latent_size)
        self.decoder = GruDecoder(
            words, latent_size, embedding_size, hidden_size, layers, dropout, remind=False
        )

    def encode(self, ids: Tensor) -> tuple[Tensor, ...]:
        """The latent's mean and log-variance, from the state after each sentence's last word."""
        states, _ = self.encoder(self.decoder.embedding(ids))
        last_words = (ids != PAD).sum(1) - 2
        return self.posterior(states[torch.arange(len(ids)), last_words]).float().chunk(2, dim=-1)

    def codes(self, forms: Sequence[str]) -> Tensor:
        return self.encode(self.token_ids(forms).to(self.device))[0]
