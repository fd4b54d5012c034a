"""Choosing the device and precision, and making a model quick on them."""

from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from textmorph.errors import TextmorphError
from textmorph.options import PRECISIONS

Model = TypeVar("Model", bound=nn.Module)


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or the machine's accelerator when it has one."""
    if name in (None, "auto"):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise TextmorphError(f"Device '{name}' is not available here. Try 'cpu'.") from error


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` is bf16 only where the hardware has it; emulated bf16 is slower than fp32."""
    if precision not in PRECISIONS:
        raise TextmorphError(f"Precision '{precision}' is not one of {', '.join(PRECISIONS)}.")
    if precision == "auto":
        return torch.bfloat16 if _has_bf16(device) else torch.float32
    return torch.bfloat16 if precision == "bf16" else torch.float32


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def ranking_precision(device: torch.device) -> str:
    """A GPU rounds bf16 differently in each batch, and is quick enough in fp32."""
    return "auto" if device.type == "cpu" else "fp32"


@cache
def rounds_alike(device: torch.device) -> bool:
    """Whether ranking gives a row the same numbers in any batch.

    In bf16 a last digit is enough to change the winner, and some processors choose the order of
    their sums by the size of the batch. In fp32 that only matters in an exact tie.
    """
    if choose_dtype(ranking_precision(device), device) == torch.float32:
        return True
    random = torch.Generator().manual_seed(0)
    inputs, weight = torch.randn(2, 256, 4096, generator=random).bfloat16()
    together = steady_linear(inputs, weight)
    return all(
        torch.cat([steady_linear(rows, weight) for rows in inputs.split(size)]).equal(together)
        for size in (16, 64)
    )


def steady_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A lone row is doubled, since it would take another kernel, which rounds otherwise."""
    if inputs.numel() > inputs.shape[-1]:
        return functional.linear(inputs, weight, bias)
    return functional.linear(torch.cat([inputs, inputs], dim=-2), weight, bias)[..., :1, :]


class SteadyLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return steady_linear(inputs, self.weight, self.bias)


class OneDnnLinear(nn.Module):
    """An fp32 linear layer on oneDNN, which uses AVX-512 on AMD processors where MKL does not."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.matrix = linear.weight.detach().to_mkldnn()
        self.offset = None if linear.bias is None else linear.bias.detach().to_mkldnn()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).to_mkldnn()
        outputs = functional.linear(rows, self.matrix, self.offset).to_dense()
        return outputs.view(*inputs.shape[:-1], -1)


def for_inference(model: Model, device: torch.device, dtype: torch.dtype) -> Model:
    """Freeze the model in place, in its quickest form. It cannot be trained or saved afterwards."""
    model.eval().requires_grad_(False).to(device, dtype)
    wide_cpu = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if dtype == torch.bfloat16 or (wide_cpu and torch.backends.mkldnn.is_available()):
        quick = SteadyLinear if dtype == torch.bfloat16 else OneDnnLinear
        for name in [name for name, part in model.named_modules() if type(part) is nn.Linear]:
            model.set_submodule(name, quick(model.get_submodule(name)))  # type: ignore[arg-type]
    return model
