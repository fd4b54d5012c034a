"""Running a transformer on sequences laid end to end, so that no work is spent on padding.

Every layer but attention treats tokens one by one. Attention is done for each part of the pass on
its own, so a part's result does not depend on the others.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

from textmorph.batching import runs, token_budget
from textmorph.hardware import TILE

Reader = Callable[[Sequence[Tensor]], Tensor]  # of every layer's [tokens, width]

_PACKED = "textmorph_packed"


class Part(NamedTuple):
    tokens: Sequence[int]
    positions: Sequence[int]
    # From a layer, its queries, keys and values [tokens, heads, size], and its scale.
    attend: Callable[[nn.Module, Tensor, Tensor, Tensor, float], Tensor]


def _attention(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    parts: Sequence[Part],
    **_: Any,
) -> tuple[Tensor, None]:
    sizes = [len(part.tokens) for part in parts]
    # On short sequences fp32 is quicker than bf16, as well as more exact.
    split = [states[0].transpose(0, 1).float().split(sizes) for states in (query, key, value)]
    mixed = [
        part.attend(layer, q, k, v, scaling) for part, q, k, v in zip(parts, *split, strict=True)
    ]
    return torch.cat(mixed).to(query.dtype)[None], None


AttentionInterface.register(_PACKED, _attention)


def accept_parts(model: Any) -> Any:
    model.set_attn_implementation(_PACKED)
    return model


def forward(model: Any, parts: Sequence[Part], **options: Any) -> Any:
    """One pass of a model that `accept_parts` has prepared.

    Its outputs are a batch of one: the parts' tokens in order, then some filler.
    """
    spare = [0] * (-sum(len(part.tokens) for part in parts) % TILE)
    parts = [*parts, Part(spare, spare, lambda layer, query, key, value, scale: value)]
    tokens, positions = torch.tensor(
        [[*chain(*(part.tokens for part in parts))], [*chain(*(part.positions for part in parts))]],
        device=model.device,
    )
    return model(tokens[None], position_ids=positions[None], parts=parts, **options)


class PackedEncoder:
    def __init__(self, model: Any) -> None:
        # A few architectures, such as MPNet, have attention of their own.
        self._packs = model.is_backend_compatible()
        self._model = accept_parts(model) if self._packs else model
        # RoBERTa counts positions from after its padding token.
        self._first_position = getattr(model.embeddings, "padding_idx", -1) + 1

    @torch.inference_mode()
    def __call__(self, rows: Sequence[list[int]], read: Reader | None = None) -> list[Tensor]:
        """Each row's token vectors: the last layer's, or what `read` makes of every layer's."""
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        found: list[Tensor] = []
        for batch in runs([rows[index] for index in order], len, token_budget(self._model.device)):
            groups = [list(group) for _, group in groupby(batch, len)]
            states = [
                read([layer.flatten(0, 1) for layer in output.hidden_states])
                if read
                else output.last_hidden_state.flatten(0, 1)
                for output in self._outputs(groups, output_hidden_states=read is not None)
            ]
            lengths = [*map(len, batch)]
            found += torch.cat(states)[: sum(lengths)].split(lengths)
        return [states for _, states in sorted(zip(order, found, strict=True))]

    def _outputs(self, groups: Sequence[list[list[int]]], **options: Any) -> list[Any]:
        """`groups` are of rows of one length."""
        model = self._model
        if self._packs:
            return [forward(model, [*map(self._part, groups)], **options)]
        return [model(torch.tensor(group, device=model.device), **options) for group in groups]

    def _part(self, rows: list[list[int]]) -> Part:
        positions = [*range(self._first_position, self._first_position + len(rows[0]))]
        return Part([*chain(*rows)], positions * len(rows), partial(_within_rows, len(rows)))


def _within_rows(
    rows: int, layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scale: float
) -> Tensor:
    q, k, v = (states.unflatten(0, (rows, -1)).transpose(1, 2) for states in (query, key, value))
    return (
        functional.scaled_dot_product_attention(q, k, v, scale=scale).transpose(1, 2).flatten(0, 1)
    )
