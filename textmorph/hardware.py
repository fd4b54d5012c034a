"""Choosing the device and precision, and making a model quick on them."""

import ctypes
import platform
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from textmorph.errors import TextmorphError
from textmorph.options import PRECISIONS

Model = TypeVar("Model", bound=nn.Module)

# oneDNN compiles a kernel for each number of rows and keeps it, at half a megabyte each.
TILE = 16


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


def release_freed_memory() -> None:
    """glibc keeps the holes that tensors of many sizes leave, and its heap would creep upwards."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def steady_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`linear` on whole tiles of rows, which also keeps a lone row from rounding differently."""
    rows = inputs.shape[-2]
    tiled = functional.pad(inputs, (0, 0, 0, spare)) if (spare := -rows % TILE) else inputs
    return functional.linear(tiled, weight, bias)[..., :rows, :]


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


def for_inference(
    model: Model, device: torch.device, dtype: torch.dtype, uncopied: nn.Module | None = None
) -> Model:
    """Freeze the model in place, in its quickest form. It cannot be trained or saved afterwards.

    The layer `uncopied` goes on sharing its weight, at some cost in speed.
    """
    model.eval().requires_grad_(False).to(device, dtype)
    wide_cpu = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if dtype == torch.bfloat16:
        _replace_linear_layers(model, SteadyLinear)
    elif wide_cpu and torch.backends.mkldnn.is_available():
        _replace_linear_layers(model, OneDnnLinear, uncopied)
        # Any weight left in the file would keep the whole file in memory beside the copies.
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()
    return model


def _replace_linear_layers(
    model: nn.Module, new: Callable[[Any], nn.Module], kept: nn.Module | None = None
) -> None:
    for name in [n for n, part in model.named_modules() if type(part) is nn.Linear]:
        if (old := model.get_submodule(name)) is not kept:
            model.set_submodule(name, new(old))
