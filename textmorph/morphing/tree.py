"""A tree of tokens for GPT-2, in which every prefix is a node that attends to its ancestors.

Beams and candidates thus share the keys and values of their prompt and common openings, and the
cache is never copied or reordered.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textmorph.packing import Part

ROOT = -1


class TokenTree:
    def __init__(self, device: torch.device, capacity: int = 0) -> None:
        """A tree that grows more than once needs the `capacity` for all its nodes."""
        self._capacity, self._device = capacity, device
        self._nodes: dict[tuple[int, int], int] = {}
        self._lineages: dict[int, list[int]] = {ROOT: []}
        self._cache: dict[nn.Module, Sequence[Tensor]] = {}

    def add(self, branches: Sequence[tuple[int, Sequence[int]]]) -> tuple[list[list[int]], Part]:
        """Hang each run of tokens under its parent. Returns its nodes, and all new ones to run."""
        first, new_tokens, paths = len(self._nodes), [], []
        for parent, tokens in branches:
            path = []
            for token in tokens:
                if (parent, token) not in self._nodes:
                    node = self._nodes[parent, token] = len(self._nodes)
                    self._lineages[node] = [*self._lineages[parent], node]
                    new_tokens.append(token)
                parent = self._nodes[parent, token]
                path.append(parent)
            paths.append(path)
        lineages = [self._lineages[node] for node in range(first, len(self._nodes))]
        mask = np.full((len(lineages), len(self._nodes)), -np.inf, dtype=np.float32)
        for row, lineage in zip(mask, lineages, strict=True):
            row[lineage] = 0
        attend = partial(self._attend, torch.from_numpy(mask).to(self._device))
        return paths, Part(new_tokens, [len(lineage) - 1 for lineage in lineages], attend)

    def _attend(
        self,
        mask: Tensor,
        layer: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
    ) -> Tensor:
        if self._capacity:
            new, total = mask.shape
            if layer not in self._cache:
                self._cache[layer] = key.new_empty(2, self._capacity, *key.shape[1:]).unbind()
            keys, values = self._cache[layer]
            keys[total - new : total], values[total - new : total] = key, value
            key, value = keys[:total], values[:total]
        q, k, v = (states.transpose(0, 1)[None] for states in (query, key, value))
        mixed = functional.scaled_dot_product_attention(q, k, v, mask, scale=scale)
        return mixed[0].transpose(0, 1)
