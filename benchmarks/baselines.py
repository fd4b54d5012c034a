"""What a user would write without textmorph: stock libraries, in fp32, on the CPU."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from bert_score import BERTScorer
from torch.nn import functional
from transformers import AutoModelForCausalLM

from textmorph.adapters import merge_adapter
from textmorph.models.gpt2 import Gpt2Module
from textmorph.models.recurrent import AutoencoderModule
from textmorph.morphing.loading import SHIPPED_MORPHER
from textmorph.morphing.prompts import Prompts, length_cap
from textmorph.morphing.vocabulary import PAD
from textmorph.pretrained import load_gpt2, load_tokenizer, model_folder, use_linear_layers
from textmorph.scoring.encoders import PAPER_ENCODER
from textmorph.storage import read_manifest
from textmorph.text import paper_form

MEDIUM = "openai-community/gpt2-medium"
LOADING = f"""
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer
for kind, name in ((AutoModelForCausalLM, "{MEDIUM}"), (AutoModel, "{PAPER_ENCODER.name}")):
    kind.from_pretrained(name, local_files_only=True)
    AutoTokenizer.from_pretrained(name, local_files_only=True)
"""


class BertScorePackage:
    def __init__(self) -> None:
        folder = str(model_folder(PAPER_ENCODER.name))
        self.scorer = BERTScorer(folder, num_layers=PAPER_ENCODER.layer, device="cpu")
        self.scorer._tokenizer = load_tokenizer(folder)  # its own loses the leading space

    def __call__(self, firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
        return PAPER_ENCODER.rescaled(self.scorer.score(firsts, seconds)[2].numpy())


class GreedyMedium:
    """The paper's way. Untuned weights cost the same; each batch runs as long as our middles."""

    def __init__(self) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(model_folder(MEDIUM))
        self.prompts = Prompts(MEDIUM)
        self.prompts.tokenizer.pad_token = self.prompts.tokenizer.eos_token

    def __call__(self, pairs: Sequence[Sequence[str]], middles: Sequence[str]) -> None:
        for begin in range(0, len(pairs), 32):
            rows = [
                self.prompts.prompt(*map(paper_form, pair)) for pair in pairs[begin : begin + 32]
            ]
            length = max(
                len(self.prompts.answer(paper_form(m))) for m in middles[begin : begin + 32]
            )
            batch = self.prompts.tokenizer.pad(
                {"input_ids": rows}, padding_side="left", return_tensors="pt"
            )
            self.model.generate(
                **batch, do_sample=False, min_new_tokens=length, max_new_tokens=length
            )


class BeamsAndBertScore:
    """Our model through `generate`, 8 beams each way, then every candidate through bert-score."""

    def __init__(self) -> None:
        base = read_manifest(SHIPPED_MORPHER)["base"]
        self.model, self.prompts, self.score = load_gpt2(base), Prompts(base), BertScorePackage()
        use_linear_layers(self.model)
        merge_adapter(self.model, SHIPPED_MORPHER)

    def __call__(self, pairs: Sequence[Sequence[str]], middles: Sequence[str]) -> None:
        candidates, ends = [], []
        for pair in pairs:
            for start, end in (pair, pair[::-1]):
                prompt = self.prompts.prompt(start, end)
                beams = self.model.generate(
                    torch.tensor([prompt]),
                    num_beams=8,
                    num_return_sequences=8,
                    early_stopping=True,
                    max_new_tokens=length_cap(*map(self.prompts.encode, pair)),
                )
                for beam in beams[:, len(prompt) :].tolist():
                    text = self.prompts.decode(
                        [token for token in beam if token != self.prompts.eos]
                    )
                    candidates += [paper_form(text) or "."] * 2
                    ends += map(paper_form, pair)
        self.score(candidates, ends)


def plain_loss(module: Any, batch: dict[str, Any]) -> torch.Tensor:
    """The same networks, with logits at every padded position."""
    if isinstance(module, Gpt2Module):
        return functional.cross_entropy(
            module.gpt2(batch["ids"]).logits.flatten(0, 1), batch["labels"].flatten()
        )
    network, ids = module.network, batch["ids"]
    is_ae = isinstance(module, AutoencoderModule)
    codes = network.whiten(batch["sums"]) if is_ae else network.encode(ids)[0]
    logits = network.decoder.output(network.decoder(ids[:, :-1], codes)[0])
    return functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), ignore_index=PAD)


def seconds_per_token(
    module: Any, loss: Callable[..., torch.Tensor], batches: Iterable[dict[str, Any]], fused: bool
) -> float:
    """After two warm-up steps."""
    optimizer = torch.optim.Adam(module.train().parameters(), lr=module.lr, fused=fused or None)
    began, tokens = 0.0, 0
    for step, batch in enumerate(batches):
        loss(module, batch).backward()
        optimizer.step()
        optimizer.zero_grad()
        began, tokens = (time.perf_counter(), 0) if step < 2 else (began, tokens + batch["tokens"])
    return (time.perf_counter() - began) / tokens
