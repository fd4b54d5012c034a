"""The paper's generator: greedy decoding from a fine-tuned GPT-2."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

from textmorph.batching import padded
from textmorph.errors import TextmorphError
from textmorph.morphing.generator import BatchGenerator, Middle, Pair
from textmorph.morphing.prompts import Prompts, length_cap


class GreedyGpt2(BatchGenerator):
    def __init__(self, model: Any, prompts: Prompts, cased: bool = False) -> None:
        self.model, self.prompts, self.cased = model, prompts, cased
        self.batch_size = 64 if model.device.type == "cpu" else 512

    @torch.inference_mode()
    def write_batch(self, pairs: Sequence[Pair]) -> list[Middle]:
        """Unlike `generate`, this drops finished rows and gives each row its own length cap."""
        device, eos = self.model.device, self.prompts.eos
        prompts = [self.prompts.prompt(*pair) for pair in pairs]
        caps = [length_cap(*map(self.prompts.encode, pair)) for pair in pairs]
        for pair, prompt, cap in zip(pairs, prompts, caps, strict=True):
            _check_fits(len(prompt) + cap, self.model, pair[0])
        ids = padded([prompt[::-1] for prompt in prompts], -1).flip(1).to(device)
        mask = ids >= 0
        ids, cache = ids.clamp(min=0), DynamicCache()
        written: list[list[int]] = [[] for _ in pairs]
        live = list(range(len(pairs)))
        while live:
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            hidden = self.model.transformer(
                ids, attention_mask=mask, position_ids=positions, cache=cache
            ).last_hidden_state
            ids = self.model.lm_head(hidden[:, -1]).argmax(-1, keepdim=True)
            for row, token in zip(live, ids[:, 0].tolist(), strict=True):
                written[row].append(token)
            going = [
                place
                for place, row in enumerate(live)
                if written[row][-1] != eos and len(written[row]) < caps[row]
            ]
            if len(going) < len(live):
                kept = torch.tensor(going, dtype=torch.long, device=device)
                cache.batch_select_indices(kept)
                live, ids, mask = [live[place] for place in going], ids[kept], mask[kept]
            mask = torch.cat([mask, torch.ones_like(ids, dtype=torch.bool)], dim=1)
        return [
            Middle(self.prompts.decode([t for t in row if t != eos]), capped=row[-1] != eos)
            for row in written
        ]


def _check_fits(tokens: int, gpt2: Any, start: str) -> None:
    if tokens > gpt2.config.n_positions:
        raise TextmorphError(
            f"The pair that starts '{start[:40]}...' needs {tokens} tokens; "
            f"the model's limit is {gpt2.config.n_positions}. Use shorter sentences."
        )
