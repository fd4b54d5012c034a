"""The peak memory of `textmorph middle --pairs` on files of growing length.

python benchmarks/memory.py [--pairs 200,2000] [--quality best]
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from textmorph.storage import ASSETS
from textmorph.tables import write_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", default="200,2000")
    parser.add_argument("--quality", default="best")
    options = parser.parse_args()
    sample, draw = (ASSETS / "sample.txt").read_text().splitlines(), random.Random(0)
    print("| Pairs | Seconds | Peak so far (GB) |\n|---|---|---|")
    for count in sorted(map(int, options.pairs.split(","))):
        # Neighbouring lines of the sample are related, and distant ones are not.
        places = [
            (n, n - draw.choice([1, 2, 50])) for n in draw.choices(range(len(sample)), k=count)
        ]
        with tempfile.TemporaryDirectory() as folder:
            pairs, output = Path(folder, "pairs.tsv"), Path(folder, "out.tsv")
            write_table(pairs, ("start", "end"), ((sample[a], sample[b]) for a, b in places))
            arguments = ["--pairs", pairs, "--output", output, "--quality", options.quality]
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", "textmorph", "middle", *arguments], check=True)
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e9
        print(f"| {count:,} | {time.perf_counter() - began:.0f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
