"""Beam search and sentence likelihoods from the fine-tuned GPT-2.

The model chooses among the common tokens and those of the text at hand. Other tokens hold little
of the probability, and their logits would cost a quarter of the work.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from textmorph.batching import runs, token_budget
from textmorph.hardware import for_inference, steady_linear
from textmorph.morphing.sharing import ask
from textmorph.morphing.tree import ROOT, TokenTree
from textmorph.packing import Part, accept_parts, forward

_NODES_PER_TREE = 512
_SPARE_CHOICES = 3
_COMMON_TOKENS = 12288  # GPT-2 numbers its tokens by frequency


class _Step(NamedTuple):
    """New nodes to run, those of them whose next token matters, and what to keep of that."""

    part: Part
    tips: Sequence[int]
    rare: list[int]
    keep: Callable[[Tensor], Any]  # from log-probabilities [tips, common then rare tokens]


class LanguageModel:
    def __init__(self, gpt2: Any, device: torch.device, dtype: torch.dtype) -> None:
        # GPT-2's logits lie near -100, where bf16 has steps of half a nat. Centring them changes
        # no probability.
        words = gpt2.lm_head.weight.detach()
        centre = words.mean(0)
        self._centre = centre.to(device)
        self._common_words = (words[:_COMMON_TOKENS] - centre).to(device, dtype)
        self._common = len(self._common_words)
        # Within 0.0005 of GPT-2's own approximation of it, and six times as quick on a CPU.
        for block in gpt2.transformer.h:
            block.mlp.act = nn.GELU()
        self.device, self.dtype = device, dtype
        self._gpt2 = accept_parts(for_inference(gpt2.transformer, device, dtype))

    def _rare(self, rows: Iterable[Sequence[int]]) -> list[int]:
        return sorted({token for row in rows for token in row if token >= self._common})

    async def log_likelihoods(self, rows: Sequence[list[int]]) -> list[float]:
        """The log-probability of each row's tokens after its first, as far as the model reads."""
        rows = [row[: self._gpt2.config.n_positions] for row in rows]
        steps = [self._reading(part) for part in runs(rows, len, _NODES_PER_TREE)]
        return [total for totals in await ask(self._take, steps) for total in totals]

    def _reading(self, rows: Sequence[list[int]]) -> _Step:
        tree = TokenTree(self.device)
        paths, part = tree.add([(ROOT, row[:-1]) for row in rows])
        rare = self._rare(rows)
        places = {token: place for place, token in enumerate(rare, start=self._common)}

        def totals(log_probs: Tensor) -> list[float]:
            return [
                float(log_probs[path, [places.get(token, token) for token in row[1:]]].sum())
                for path, row in zip(paths, rows, strict=True)
            ]

        return _Step(part, range(len(part.tokens)), rare, totals)

    async def beam_search(
        self,
        prompts: Sequence[list[int]],
        beams: int,
        eos: int,
        max_tokens: int,
        penalty: Callable[[list[int]], float] = lambda tokens: 0.0,
    ) -> list[list[int]]:
        """Up to `beams` finished answers to each prompt, by log-probability less the penalty."""
        rare = self._rare([*prompts, [eos]])
        tokens = dict(enumerate(rare, start=self._common))

        def likeliest(log_probs: Tensor) -> list[Any]:
            return [part.tolist() for part in log_probs.topk(beams + _SPARE_CHOICES)]

        capacity = sum(len(prompt) + beams * max_tokens for prompt in prompts)
        tree, size = TokenTree(self.device, capacity), 0
        finished: list[list[list[int]]] = [[] for _ in prompts]
        branches: list[tuple[int, Sequence[int]]] = [(ROOT, prompt) for prompt in prompts]
        live: list[tuple[int, float, list[int]]] = [(n, 0.0, []) for n in range(len(prompts))]
        for _ in range(max_tokens):
            paths, part = tree.add(branches)
            nodes = [path[-1] for path in paths]
            step = _Step(part, [node - size for node in nodes], rare, likeliest)
            (top,) = await ask(self._take, [step])
            size += len(part.tokens)
            options = [
                (penalty(longer) - score - gain, score + gain, prompt, node, longer)
                for (prompt, score, written), node, *choices in zip(live, nodes, *top, strict=True)
                for gain, place in zip(*choices, strict=True)
                for longer in [[*written, tokens.get(place, place)]]
            ]
            live, branches = [], []
            room = [beams - len(answers) for answers in finished]  # an answer uses up its beam
            for _, score, prompt, node, written in sorted(options):
                if room[prompt] > 0:
                    room[prompt] -= 1
                    if written[-1] == eos:
                        finished[prompt].append(written[:-1])
                    else:
                        live.append((prompt, score, written))
                        branches.append((node, written[-1:]))
            if not live:
                break
        return [answer for answers in finished for answer in answers]

    @torch.inference_mode()
    def _take(self, steps: list[_Step]) -> list[Any]:
        batches = runs(steps, lambda step: len(step.part.tokens), token_budget(self.device))
        return [answer for batch in batches for answer in self._pass(batch)]

    def _pass(self, steps: Sequence[_Step]) -> Iterator[Any]:
        output = forward(self._gpt2, [step.part for step in steps], use_cache=False)
        tips, offset = [], 0
        for step in steps:
            tips += [offset + tip for tip in step.tips]
            offset += len(step.part.tokens)
        states, counts = output.last_hidden_state[0, tips], [len(step.tips) for step in steps]
        common = steady_linear(states, self._common_words).split(counts)
        for step, own, logits in zip(steps, states.split(counts), common, strict=True):
            rare = own.float() @ (self._gpt2.wte.weight[step.rare] - self._centre).T
            yield step.keep(torch.cat([logits.float(), rare], dim=1).log_softmax(-1))
