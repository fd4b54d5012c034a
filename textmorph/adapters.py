"""Low-rank adapters (LoRA): trained beside frozen weights, saved alone, merged on loading."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

ADAPTER_FILE = "adapter.safetensors"


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, base.in_features) * base.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.base(inputs) + functional.linear(functional.linear(inputs, self.down), self.up)


def add_adapters(layers: nn.Module, rank: int) -> None:
    for name, part in list(layers.named_modules()):
        if isinstance(part, nn.Linear):
            layers.set_submodule(name, Adapted(part, rank))


def save_adapter(model: nn.Module, folder: Path) -> None:
    """Everything trainable, in half precision."""
    trained = {name: p.detach().half() for name, p in model.named_parameters() if p.requires_grad}
    save_file(trained, folder / ADAPTER_FILE)


@torch.no_grad()
def merge_adapter(model: nn.Module, folder: Path) -> None:
    """Fold a saved adapter into the plain model that it was trained on."""
    saved = {name: weight.float() for name, weight in load_file(folder / ADAPTER_FILE).items()}
    for name, weight in saved.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            model.get_parameter(f"{layer}.weight").addmm_(weight, saved[f"{layer}.down"])
        elif part != "down":
            model.get_parameter(name).copy_(weight)
