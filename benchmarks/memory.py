"""The peak memory of `textmorph middle --pairs` on files of growing length.

python benchmarks/memory.py [--pairs 100,1000] [--quality best] [--output FILE]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from sentences import short_pairs

from textmorph.tables import write_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", default="100,1000")
    parser.add_argument("--output", type=Path, help="keeps the middles of the longest file")
    parser.add_argument("--quality", default="best")
    options = parser.parse_args()
    print("| Pairs | Seconds | Peak so far (GB) |\n|---|---|---|")
    for count in sorted(map(int, options.pairs.split(","))):
        with tempfile.TemporaryDirectory() as folder:
            pairs, output = Path(folder, "pairs.tsv"), options.output or Path(folder, "out.tsv")
            write_table(pairs, ("start", "end"), islice(cycle(short_pairs()), count))
            arguments = ["--pairs", pairs, "--output", output, "--quality", options.quality]
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", "textmorph", "middle", *arguments], check=True)
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e9
        print(f"| {count:,} | {time.perf_counter() - began:.0f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
