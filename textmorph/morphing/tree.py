"""Beam search and sentence likelihoods on one tree of tokens.

Every prefix is a node that attends to its ancestors. Beams and candidates thus share the keys and
values of their prompt and common openings, and the cache is never copied or reordered.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

_ROOT = -1
_NODES_PER_TREE = 512


class TokenTree:
    def __init__(self, gpt2: Any) -> None:
        self._gpt2, self._cache = gpt2, DynamicCache()
        self._nodes: dict[tuple[int, int], int] = {}
        self._lineages: list[list[int]] = []
        self._states: list[Tensor] = []

    def add(self, branches: Sequence[tuple[int, Sequence[int]]]) -> list[list[int]]:
        """Hang each run of tokens under its parent node, in one forward pass. Returns the nodes."""
        new_tokens, paths = [], []
        for parent, tokens in branches:
            path = []
            for token in tokens:
                if (parent, token) not in self._nodes:
                    node = self._nodes[parent, token] = len(self._nodes)
                    self._lineages.append(
                        [*(self._lineages[parent] if parent != _ROOT else []), node]
                    )
                    new_tokens.append(token)
                parent = self._nodes[parent, token]
                path.append(parent)
            paths.append(path)
        if new_tokens:
            self._run(new_tokens)
        return paths

    def _run(self, tokens: list[int]) -> None:
        lineages, device = self._lineages[-len(tokens) :], self._gpt2.device
        mask = np.full((len(tokens), len(self._lineages)), -np.inf, dtype=np.float32)
        for row, lineage in zip(mask, lineages, strict=True):
            row[lineage] = 0
        states = self._gpt2.transformer(
            torch.tensor([tokens], device=device),
            attention_mask=torch.from_numpy(mask).to(device, self._gpt2.dtype)[None, None],
            position_ids=torch.tensor([[len(lineage) - 1 for lineage in lineages]], device=device),
            cache=self._cache,
        ).last_hidden_state
        self._states += states[0].unbind()

    def next_log_probs(self, nodes: Sequence[int]) -> Tensor:
        logits = self._gpt2.lm_head(torch.stack([self._states[node] for node in nodes]))
        return logits.log_softmax(-1, dtype=torch.float32)


@torch.inference_mode()
def log_likelihoods(gpt2: Any, rows: Sequence[list[int]]) -> list[float]:
    """The log-probability of each row's tokens after its first."""
    totals = []
    per_tree = max(_NODES_PER_TREE // max(map(len, rows)), 1)
    for begin in range(0, len(rows), per_tree):
        part, tree = rows[begin : begin + per_tree], TokenTree(gpt2)
        paths = tree.add([(_ROOT, row[:-1]) for row in part])
        log_probs = tree.next_log_probs(range(max(map(max, paths)) + 1))
        totals += [
            float(log_probs[path, row[1:]].sum()) for path, row in zip(paths, part, strict=True)
        ]
    return totals


@torch.inference_mode()
def beam_search(
    gpt2: Any,
    prompts: Sequence[list[int]],
    beams: int,
    eos: int,
    max_tokens: int,
    penalty: Callable[[list[int]], float] = lambda tokens: 0.0,
) -> list[list[int]]:
    """Up to `beams` finished answers to each prompt, by log-probability less the penalty."""
    tree = TokenTree(gpt2)
    finished: list[list[list[int]]] = [[] for _ in prompts]
    nodes = [path[-1] for path in tree.add([(_ROOT, prompt) for prompt in prompts])]
    live: list[tuple[int, float, list[int]]] = [(n, 0.0, []) for n in range(len(prompts))]
    for _ in range(max_tokens):
        top = tree.next_log_probs(nodes).topk(beams + 3)
        options = [
            (
                penalty([*written, token]) - score - gain,
                score + gain,
                prompt,
                node,
                [*written, token],
            )
            for (prompt, score, written), node, gains, tokens in zip(
                live, nodes, top.values.tolist(), top.indices.tolist(), strict=True
            )
            for gain, token in zip(gains, tokens, strict=True)
        ]
        live, branches = [], []
        room = [beams - len(answers) for answers in finished]  # a finished answer uses up its beam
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
        nodes = [path[0] for path in tree.add(branches)]
    return [answer for answers in finished for answer in answers]
