"""Time textmorph beside each baseline, in one run. Run it on a quiet machine.

python benchmarks/speed.py [--only score,fast] [--sentences short,long] [--share 0.1]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import baselines
import numpy as np
import torch
from sentences import long_pairs, short_pairs

from textmorph import Morpher
from textmorph.data.batches import Batches
from textmorph.data.triplets import Triplet
from textmorph.hardware import choose_dtype
from textmorph.models.base import Trainable
from textmorph.models.gpt2 import Gpt2Module
from textmorph.models.recurrent import AutoencoderModule, SentenceVaeModule
from textmorph.scoring.bertscore import BertScore, Similarity
from textmorph.scoring.metrics import summarise
from textmorph.scoring.scorer import similarity_columns
from textmorph.storage import ASSETS
from textmorph.text import paper_form
from textmorph.vectors.building import train_vectors
from textmorph.vectors.lookup import WordVectors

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


def scoring(pairs: Pairs) -> Iterator[Timing]:
    reference = baselines.BertScorePackage()
    ours = {precision: BertScore(device=CPU, precision=precision) for precision in ("fp32", "auto")}
    for scorer in (reference, *ours.values()):
        scorer(["warm up ."], ["and again ."])
    triplets = system(pairs, 0)
    for label, calls in batch_sizes(triplets, "triplets"):
        baseline, expected = timed(partial(scores, calls, reference))
        for scorer in ours.values():
            seconds, found = timed(partial(scores, calls, scorer))
            errors = abs(found - expected)
            remark = f"error: median {np.median(errors):.5f}, largest {errors.max():.5f}"
            yield Timing(f"score {label}, {scorer.precision}", baseline, seconds, remark)
    systems = [system(pairs[:200], n) for n in range(5)]
    baseline, _ = timed(partial(scores, systems, reference))
    together = [row for rows in zip(*systems, strict=True) for row in rows]
    seconds, _ = timed(partial(scores, [together], ours["fp32"]))
    yield Timing(f"score 5 systems on {len(systems[0])} pairs, fp32", baseline, seconds)


def batch_sizes(rows: Pairs, noun: str) -> list[tuple[str, list[Pairs]]]:
    """A few rows in a call each, then all of them in one call."""
    few = [[row] for row in rows[:10]]
    return [(f"{len(few)} {noun} one by one", few), (f"{len(rows)} {noun}", [rows])]


def scores(calls: Sequence[Pairs], scorer: Similarity) -> np.ndarray:
    found = [similarity_columns(triplets, scorer) for triplets in calls]
    return np.concatenate([c[name] for c in found for name in ("se", "to_start", "to_end")])


def middles(quality: str, pairs: Pairs) -> Iterator[Timing]:
    morpher, judge = Morpher(quality, device="cpu"), BertScore(device=CPU)
    rival = baselines.GreedyMedium() if quality == "fast" else baselines.BeamsAndBertScore()
    warm_up = [("I like this cat.", "I like this dog.")]
    rival(warm_up, morpher.middles(warm_up))
    for label, calls in batch_sizes(pairs, "pairs"):
        ours = baseline = 0.0
        triplets = []
        for call in calls:
            seconds, written = timed(partial(morpher.middles, call))
            ours, baseline = ours + seconds, baseline + timed(partial(rival, call, written))[0]
            triplets += [(s, m, e) for (s, e), m in zip(call, written, strict=True)]
        figures = summarise(similarity_columns(triplets, judge))
        remark = f"ARSS {figures['arss']:.1f}, ARGS {figures['args']:.1f}"
        yield Timing(f"{quality} middles, {label}", baseline, ours, remark)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="score,fast,best,train,start")
    parser.add_argument("--sentences", default="short,long")
    parser.add_argument("--share", type=float, default=1.0, help="of the work, for a shorter run")
    options = parser.parse_args()
    only, share = options.only.split(","), options.share
    sets = {"short": short_pairs(), "long": long_pairs()}

    def part(pairs: Pairs) -> Pairs:
        return pairs[: max(round(len(pairs) * share), 5)]

    works = [
        (name, f"{length}: ", timings)
        for length in options.sentences.split(",")
        for name, timings in {
            "score": scoring(part(sets[length])),
            "fast": middles("fast", part(sets[length])),
            "best": middles("best", part(sets[length][:200])),
        }.items()
    ]
    print("| Work | Baseline (s) | textmorph (s) | Times as fast | |\n|---|---|---|---|---|")
    for name, prefix, timings in [
        *works,
        ("train", "", training(share)),
        ("start", "", start_up()),
    ]:
        for work, baseline, ours, remark in timings if name in only else ():
            cells = f"{work} | {baseline:.2f} | {ours:.2f} | {baseline / ours:.2f} | {remark}"
            print(f"| {prefix}{cells} |", flush=True)


if __name__ == "__main__":
    main()
