"""Throughput and peak memory on a GPU, with random weights of the real sizes.

python benchmarks/gpu.py [--configs FOLDER]
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from random_models import random_copy

from textmorph.data.batches import Batches
from textmorph.data.damage import Damager
from textmorph.data.triplets import Triplet
from textmorph.experiment.fitting import fit
from textmorph.experiment.settings import Model, Trainer
from textmorph.experiment.team import Team
from textmorph.models.base import Trainable
from textmorph.models.detector import DetectorModule
from textmorph.models.gpt2 import Gpt2Module
from textmorph.models.recurrent import AutoencoderModule, SentenceVaeModule
from textmorph.morphing.loading import load_generator
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.encoders import Encoder
from textmorph.storage import ASSETS, write_manifest
from textmorph.text import paper_form
from textmorph.vectors.building import train_vectors
from textmorph.vectors.lookup import WordVectors

GPU, CPU = torch.device("cuda"), torch.device("cpu")
FORMS = [paper_form(line) for line in (ASSETS / "sample.txt").read_text().splitlines()]
PAIRS = list(zip(FORMS, FORMS[100:], strict=False))


def row(work: str, rate: float, unit: str, remark: str = "") -> None:
    peak = torch.cuda.max_memory_allocated() / 2**30
    print(f"| {work} | {rate:,.0f} {unit}/s | {peak:.1f} GiB | {remark} |", flush=True)
    torch.cuda.reset_peak_memory_stats()


def per_second(count: int, work: Callable[[], Any]) -> float:
    work()
    began = time.perf_counter()
    work()
    return count / (time.perf_counter() - began)


def train(name: str, module: Trainable, examples: list[Any], size: int, folder: Path) -> Path:
    batches = Batches(examples, examples[:8], module.collate, module.length, size, 0)
    model, trainer = Model("ae", 1e-3, size, None, 150, {}), Trainer("gpu", 1, 1, "auto", 1, 1, 1e9)
    history = fit(module, batches, model, trainer, Team(GPU), folder, lambda _: None, dict)
    rates = [r["train/tokens_per_second"] for r in history if "train/loss" in r]
    row(f"train {name}, batch {size}", float(np.median(rates)), "tokens")
    (checkpoint := folder / name).mkdir()
    write_manifest(checkpoint, **module.export(checkpoint), step=150)
    return checkpoint


def generate(name: str, checkpoint: Path) -> None:
    generator = load_generator(checkpoint, GPU)
    rate = per_second(len(PAIRS), lambda: generator.write(PAIRS))
    same = generator.write(PAIRS[:16]) == load_generator(checkpoint, CPU).write(PAIRS[:16])
    row(f"generate, {name}", rate, "pairs", f"16 middles equal the CPU's: {same}")


def score(encoder: Encoder) -> None:
    firsts, seconds = zip(*PAIRS, strict=True)
    expected = BertScore(encoder, CPU)(firsts[:50], seconds[:50])
    for precision in ("fp32", "bf16"):
        scorer = BertScore(encoder, GPU, precision)
        rate = per_second(len(PAIRS), lambda: scorer(firsts, seconds))  # noqa: B023
        error = abs(scorer(firsts[:50], seconds[:50]) - expected).max()
        row(f"BERTScore, {precision}", rate, "pairs", f"largest gap to the CPU's fp32: {error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", type=Path, help="a folder of configs and tokenizers a model")
    configs, folder = parser.parse_args().configs, Path(tempfile.mkdtemp())
    large, base, medium, small = (
        str(random_copy(name, configs, folder))
        for name in (
            "FacebookAI/roberta-large",
            "FacebookAI/roberta-base",
            "openai-community/gpt2-medium",
            "openai-community/gpt2",
        )
    )
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    score(Encoder(large, 17, 0.83122575))

    lexicon = FORMS + [f"w{n} w{n}" for n in range(10_000)]  # a real corpus's vocabulary size
    sizes = {"embedding_size": 300, "layers": 1, "dropout": 0.4}
    train_vectors(FORMS, folder / "vectors", dimension=300, epochs=1, buckets=1000, seed=0)
    ae = AutoencoderModule(
        lexicon, WordVectors(folder / "vectors"), 1e-3, 2, hidden_size=300, **sizes
    )
    generate("autoencoder", train("autoencoder", ae, FORMS, 128, folder))
    svae = SentenceVaeModule(
        lexicon, 1e-3, 2, 0, 0.0025, 2500, latent_size=16, hidden_size=256, **sizes
    )
    generate("SVAE", train("SVAE", svae, FORMS, 32, folder))
    triplets = [Triplet(*FORMS[n : n + 3], 0, 0) for n in range(3000)]
    gpt2 = Gpt2Module("gpt2", medium, 1e-4, False, 0.1, None, 1024)
    generate("gpt2-medium", train("gpt2-medium (packed)", gpt2, gpt2.rows(triplets), 1, folder))
    mined = Gpt2Module("mined", small, 1e-3, True, 0.0, 32, None)
    train("gpt2 adapter", mined, mined.rows(triplets), 24, folder)
    detector = DetectorModule(base, 7e-4, 24, 8, 0.035)
    train("detector", detector, Damager(FORMS, 0).examples(FORMS, 3000), 32, folder)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
