"""Keeping a pair's result independent of the other pairs in its batch."""

from functools import cache

import torch

from textmorph.hardware import choose_dtype, steady_linear


def ranking_precision(device: torch.device) -> str:
    """A GPU rounds bf16 differently in each batch, and is quick enough in fp32."""
    is_bf16 = device.type == "cpu" and choose_dtype("auto", device) == torch.bfloat16
    return "bf16" if is_bf16 else "fp32"


@cache
def rounds_alike(device: torch.device) -> bool:
    """Whether ranking gives a row the same numbers in any batch.

    In bf16 a last digit is enough to change the winner, and some processors choose the order of
    their sums by the size of the batch. In fp32 that matters only in a tie to five decimals.
    """
    if ranking_precision(device) == "fp32":
        return True
    random = torch.Generator().manual_seed(0)
    inputs, weight = torch.randn(2, 512, 4096, generator=random).bfloat16()
    together = steady_linear(inputs, weight)
    return all(
        steady_linear(inputs[:rows], weight).equal(together[:rows])
        for rows in (16, 32, 48, 64, 208)
    )
