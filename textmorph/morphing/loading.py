"""Turning a checkpoint folder into a generator. Only JSON, text and plain tensors are read."""

from pathlib import Path
from typing import Any

import torch

from textmorph.adapters import merge_adapter
from textmorph.errors import TextmorphError
from textmorph.hardware import choose_dtype, for_inference
from textmorph.morphing.generator import Generator
from textmorph.morphing.greedy import GreedyGpt2
from textmorph.morphing.language_model import LanguageModel
from textmorph.morphing.prompts import Prompts
from textmorph.morphing.ranker import Ranker
from textmorph.morphing.rounding import ranking_precision
from textmorph.pretrained import load_gpt2, use_linear_layers
from textmorph.storage import ASSETS, read_manifest

SHIPPED_MORPHER = ASSETS / "morpher"


def load_generator(
    folder: Path, device: torch.device, quality: str = "best", seed: int = 0
) -> Generator:
    """`quality` matters only for a model trained by `experiment=mined`."""
    manifest = read_manifest(folder)
    kind = manifest["kind"]
    if kind == "mined":
        gpt2, prompts = load_tuned_gpt2(folder)
        dtype = choose_dtype(ranking_precision(device), device)
        return Ranker(LanguageModel(gpt2, device, dtype), prompts, quality, seed)
    if kind == "gpt2":
        gpt2, prompts = load_tuned_gpt2(folder)
        return GreedyGpt2(for_inference(gpt2, device, torch.float32), prompts)
    # Only these models need fastText and SciPy, which are slow to import.
    from textmorph.morphing.recurrent import Autoencoder, SentenceVae
    from textmorph.vectors.lookup import WordVectors

    if kind == "ae":
        model = Autoencoder.load(folder, vectors=WordVectors(folder), **manifest["sizes"])
    elif kind == "svae":
        model = SentenceVae.load(folder, **manifest["sizes"])
    else:
        raise TextmorphError(f"{folder} holds a {kind} model, which writes no sentences.")
    return for_inference(model, device, torch.float32)


def load_tuned_gpt2(folder: Path) -> tuple[Any, Prompts]:
    manifest = read_manifest(folder)
    source = manifest["base"] if manifest["adapter"] else folder / "gpt2"
    model = load_gpt2(source)
    use_linear_layers(model)
    if manifest["adapter"]:
        merge_adapter(model, folder)
    return model, Prompts(source)
