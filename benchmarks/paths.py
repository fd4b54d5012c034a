"""How steady the paths of `Morpher.morph` are, beside a model's plain bisection.

python benchmarks/paths.py PAIRS [--count 50] [--bisect CHECKPOINT]
"""

import argparse
from pathlib import Path

import numpy as np

from textmorph import Morpher, Scorer
from textmorph.hardware import choose_device
from textmorph.morphing.loading import load_generator
from textmorph.morphing.paths import bisect
from textmorph.options import QUALITIES
from textmorph.storage import checkpoint_folder
from textmorph.tables import read_all

_MAX_SE = 0.6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--count", type=int, default=50, help="the first pairs below SE 0.6")
    parser.add_argument("--bisect", type=Path, help="a checkpoint to compare with")
    options = parser.parse_args()
    scorer = Scorer()
    pairs = [(s, e) for s, e in read_all(options.pairs, ("start", "end"))[: 2 * options.count]]
    scores = scorer.similarity(*zip(*pairs, strict=True))
    pairs = [pair for pair, se in zip(pairs, scores, strict=True) if se < _MAX_SE][: options.count]

    systems = {}
    for quality in QUALITIES:
        systems[quality] = Morpher(quality).paths(pairs)
    if options.bisect:
        generator = load_generator(checkpoint_folder(options.bisect), choose_device())
        systems["bisection"] = bisect(generator, pairs, [m.text for m in generator.write(pairs)])
    print(f"{len(pairs)} pairs\n| | Has 3 steps | Monotone | Both | Largest step |")
    for name, columns in zip(systems, map(scorer.measure_paths, systems.values()), strict=True):
        full, monotone = np.array([len(path) == 5 for path in systems[name]]), columns["monotone"]
        shares = [
            100 * np.mean(c) for c in (full, monotone, full & monotone, columns["largest_step"])
        ]
        print(f"| {name} | " + " | ".join(f"{share:.1f}" for share in shares) + " |")


if __name__ == "__main__":
    main()
