"""Time textmorph beside each baseline, in one run. Run it on a quiet machine.

python benchmarks/speed.py [--only score,fast] [--pairs FILE] [--share 0.1]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import baselines
import numpy as np
import torch

from textmorph import Morpher
from textmorph.data.batches import Batches
from textmorph.data.triplets import Triplet
from textmorph.data.vectors import WordVectors, train_vectors
from textmorph.hardware import choose_dtype
from textmorph.models.base import Trainable
from textmorph.models.gpt2 import Gpt2Module
from textmorph.models.recurrent import AutoencoderModule, SentenceVaeModule
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.scorer import similarity_columns
from textmorph.storage import ASSETS, TEST_PAIRS
from textmorph.tables import read_all
from textmorph.text import paper_form

CPU = torch.device("cpu")
Pairs = Sequence[Sequence[str]]


class Timing(NamedTuple):
    work: str
    baseline: float
    ours: float
    remark: str = ""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def system(pairs: Pairs, number: int) -> list[list[str]]:
    """A stand-in system whose middles are new sentences: the inputs spliced at different places."""
    rows = []
    for start, end in pairs:
        first, second = paper_form(start).split(), paper_form(end).split()
        middle = [*first[: len(first) // 2], ["very", "truly", "just", "so", "also"][number]]
        rows.append(
            [" ".join(words) for words in (first, middle + second[len(second) // 2 + 1 :], second)]
        )
    return rows


def scoring(pairs: Pairs, share: float) -> Iterator[Timing]:
    reference = baselines.BertScorePackage()
    ours = {precision: BertScore(device=CPU, precision=precision) for precision in ("fp32", "auto")}
    for scorer in (reference, *ours.values()):
        scorer(["warm up ."], ["and again ."])
    for count in sorted({1, round(len(pairs) * share)}):
        triplets = system(pairs[:count], 0)
        baseline, expected = timed(lambda: similarity_columns(triplets, reference))  # noqa: B023
        for scorer in ours.values():
            seconds, found = timed(lambda: similarity_columns(triplets, scorer))  # noqa: B023
            errors = np.abs([found[c] - expected[c] for c in ("se", "to_start", "to_end")])
            remark = f"error: median {np.median(errors):.5f}, largest {errors.max():.5f}"
            yield Timing(f"score {count} triplets, {scorer.precision}", baseline, seconds, remark)
    systems = [system(pairs[: max(round(len(pairs) * share / 5), 1)], n) for n in range(5)]
    baseline, _ = timed(lambda: [similarity_columns(rows, reference) for rows in systems])
    together = [row for rows in zip(*systems, strict=True) for row in rows]
    seconds, _ = timed(lambda: similarity_columns(together, ours["fp32"]))
    yield Timing(f"score 5 systems on {len(systems[0])} pairs, fp32", baseline, seconds)


def middles(quality: str, pairs: Pairs) -> Iterator[Timing]:
    morpher = Morpher(quality, device="cpu")
    morpher.middle("I like this cat.", "I like this dog.")
    seconds, written = timed(lambda: morpher.middles((start, end) for start, end in pairs))
    rival = baselines.GreedyMedium() if quality == "fast" else baselines.BeamsAndBertScore()
    baseline, _ = timed(lambda: rival(pairs, written))
    yield Timing(f"{quality} middles, {len(pairs)} pairs", baseline, seconds)


def training(share: float) -> Iterator[Timing]:
    forms = [paper_form(line) for line in (ASSETS / "sample.txt").read_text().splitlines()]
    # Rare words stand in for a real corpus's, so that the output layers have their real size.
    lexicon = forms + [f"w{n} w{n}" for n in range(10_000)]
    sizes = {"embedding_size": 300, "layers": 1, "dropout": 0.4}
    with tempfile.TemporaryDirectory() as folder:
        train_vectors(forms, Path(folder), dimension=300, epochs=1, buckets=1000, seed=0)
        ae = AutoencoderModule(
            lexicon, WordVectors(Path(folder)), 1e-3, 2, hidden_size=300, **sizes
        )
    svae = SentenceVaeModule(
        lexicon, 1e-3, 2, 0, 0.0025, 2500, latent_size=16, hidden_size=256, **sizes
    )
    gpt2 = Gpt2Module("gpt2", "openai-community/gpt2-medium", 2e-5, False, 0.1, None, None)
    rows = gpt2.rows([Triplet(*forms[n : n + 3], 0, 0) for n in range(300)])
    jobs = [
        ("autoencoder", ae, forms, 128, 40),
        ("SVAE", svae, forms, 32, 100),
        ("GPT-2", gpt2, rows, 1, 20),
    ]
    for name, module, examples, size, steps in jobs:
        steps = max(round(steps * share), 5)
        shuffled = (
            module.collate(random.Random(n).sample(examples, size)) for n in range(steps + 2)
        )
        plain = baselines.seconds_per_token(module, baselines.plain_loss, shuffled, fused=False)
        batches = Batches(examples, [], module.collate, module.length, size, 0).stream(0, 1)
        ours = baselines.seconds_per_token(
            module, _our_loss, (next(batches) for _ in range(steps + 2)), fused=True
        )
        yield Timing(f"train {name}, 1,000 tokens", 1000 * plain, 1000 * ours)


def _our_loss(module: Trainable, batch: dict[str, Any]) -> torch.Tensor:
    with torch.autocast("cpu", enabled=choose_dtype("auto", CPU) == torch.bfloat16):
        return module.losses(batch)["loss"]


def start_up() -> Iterator[Timing]:
    def best_of_three(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return min(
            timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]
            for _ in range(3)
        )

    pair = ("I watched them.", "Let's start with the easy questions.")
    ours = best_of_three("-m", "textmorph", "middle", *pair)
    yield Timing("textmorph middle, whole process", best_of_three("-c", baselines.LOADING), ours)


def short_pairs() -> list[Sequence[str]]:
    """1,000 pairs that nothing was tuned on: the test set, and pairs from the sample corpus."""
    sample = (ASSETS / "sample.txt").read_text().splitlines()
    return [
        *read_all(TEST_PAIRS, ("start", "end")),
        *zip(sample[:3000:6], sample[3::6], strict=False),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="such as domains.tsv, for long sentences")
    parser.add_argument("--share", type=float, default=1.0, help="of the pairs, for a shorter run")
    parser.add_argument("--only", default="score,fast,best,train,start")
    options = parser.parse_args()
    pairs = read_all(options.pairs, ("start", "end")) if options.pairs else short_pairs()
    share = options.share
    count = max(round(len(pairs) * share), 5)
    works = {
        "score": lambda: scoring(pairs, share),
        "fast": lambda: middles("fast", pairs[:count]),
        "best": lambda: middles("best", pairs[: count // 5]),
        "train": lambda: training(share),
        "start": start_up,
    }
    print("| Work | Baseline (s) | textmorph (s) | Times as fast | |\n|---|---|---|---|---|")
    for name in options.only.split(","):
        for work, baseline, ours, remark in works[name]():
            cells = f"{work} | {baseline:.2f} | {ours:.2f} | {baseline / ours:.2f} | {remark}"
            print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
