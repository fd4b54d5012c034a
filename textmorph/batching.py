"""Grouping token sequences so that little work is spent on padding."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor


def similar_lengths(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Batches of indices, each within `max_tokens` once padded and with little of it padding."""
    batch: list[int] = []
    padding = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        padding += width - lengths[index] if batch else 0
        if batch and ((len(batch) + 1) * width > max_tokens or padding > max_tokens // 16):
            yield batch
            batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch


def padded(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows])


def token_budget(device: torch.device) -> int:
    """A CPU is quickest while a batch fits its cache; a GPU wants far more at once."""
    return 1024 if device.type == "cpu" else 32768
