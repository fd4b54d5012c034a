"""Fine-tuning GPT-2 on triplets: all its weights as in the paper, or an adapter."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import functional

from textmorph.adapters import add_adapters, save_adapter
from textmorph.batching import padded
from textmorph.data.triplets import Triplet
from textmorph.models.base import Batch, Trainable
from textmorph.morphing.greedy import GreedyGpt2
from textmorph.morphing.prompts import PAPER_CUE, Prompts, lean_cue
from textmorph.pretrained import load_gpt2, use_linear_layers

IGNORED = -100


class Row(NamedTuple):
    ids: list[int]
    labels: list[int]  # aligned with `ids`; IGNORED where nothing is learned


class Gpt2Module(Trainable):
    """`kind` is `gpt2` for the paper's model, or `mined` for the one that proposes candidates.

    A `mined` model is told which way the middle leans. It also learns the first line of each
    prompt, which keeps it a plain language model that can judge whether a sentence makes sense.
    """

    per_token = ("loss", "nll")

    def __init__(
        self,
        kind: str,
        base: str,
        lr: float,
        decay: bool,
        dropout: float,
        adapter_rank: int | None,
        window: int | None,
    ) -> None:
        super().__init__(lr, decay)
        self.kind, self.base, self.window = kind, base, window
        self.is_adapter = adapter_rank is not None
        self.prompts = Prompts(base)
        self.gpt2 = load_gpt2(base, attn_pdrop=dropout, embd_pdrop=dropout, resid_pdrop=dropout)
        if adapter_rank is not None:
            use_linear_layers(self.gpt2)
            add_adapters(self.gpt2.requires_grad_(False).transformer.h, adapter_rank)

    def rows(self, triplets: Sequence[Triplet]) -> list[Row]:
        rows = [self._row(triplet) for triplet in triplets]
        return self._packed(rows, self.window) if self.window else rows

    def _row(self, triplet: Triplet) -> Row:
        cue = lean_cue(triplet.lean) if self.kind == "mined" else PAPER_CUE
        prompt = self.prompts.prompt(triplet.start, triplet.end, cue)
        answer = self.prompts.answer(triplet.middle)
        learned = prompt.index(self.prompts.line_break) + 1 if self.kind == "mined" else 1
        labels = [IGNORED, *prompt[1:learned], *[IGNORED] * (len(prompt) - learned), *answer]
        return Row(prompt + answer, labels)

    def _packed(self, rows: Sequence[Row], window: int) -> list[Row]:
        """Whole triplets end to end, every token learned, as plain GPT-2 scripts do."""
        windows: list[list[int]] = []
        for row in rows:
            if not windows or len(windows[-1]) + len(row.ids) - 1 > window:
                windows.append([self.prompts.eos])
            windows[-1] += row.ids[1:]
        return [Row(ids, ids) for ids in windows]

    def length(self, example: Row) -> int:
        return len(example.ids)

    def collate(self, examples: Sequence[Row]) -> Batch:
        labels = padded([row.labels[1:] for row in examples], IGNORED)
        return {
            "ids": padded([row.ids[:-1] for row in examples], self.prompts.eos),
            "labels": labels,
            "scored": int((labels != IGNORED).sum()),
            "tokens": sum(len(row.ids) - 1 for row in examples),
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        # Padding is on the right, where causal attention never sees it.
        hidden = self.gpt2.transformer(batch["ids"], use_cache=False).last_hidden_state
        learned = batch["labels"] != IGNORED
        loss = functional.cross_entropy(
            self.gpt2.lm_head(hidden[learned]), batch["labels"][learned]
        )
        return {"loss": loss, "nll": loss}

    def generator(self) -> GreedyGpt2:
        return GreedyGpt2(self.gpt2, self.prompts, cased=self.kind == "mined")

    def export(self, folder: Path) -> dict[str, Any]:
        if self.is_adapter:
            save_adapter(self.gpt2, folder)
        else:
            self.gpt2.save_pretrained(folder / "gpt2")
            self.prompts.tokenizer.save_pretrained(folder / "gpt2")
        return {"kind": self.kind, "base": self.base, "adapter": self.is_adapter}
