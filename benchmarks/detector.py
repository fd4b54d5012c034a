"""Check a grammar detector on data it was not trained on.

python benchmarks/detector.py --minimal-pairs blimp.tsv --clean unseen.txt --labelled middles.tsv
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from textmorph.scoring.detector import SHIPPED_DETECTOR, Detector


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=SHIPPED_DETECTOR)
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--minimal-pairs", type=Path, help="TSV with columns good and bad")
    parser.add_argument("--clean", type=Path, help="correct sentences, one a line")
    parser.add_argument("--labelled", type=Path, help="TSV with columns sentence and label")
    options = parser.parse_args()
    detector = Detector(options.checkpoint, precision=options.precision)
    print(detector.name)
    if options.labelled:
        labelled = rows(options.labelled)
        for label in sorted({row["label"] for row in labelled}):
            flags = detector.flags([row["sentence"] for row in labelled if row["label"] == label])
            print(f"{label} flagged: {np.mean(flags):.1%} of {len(flags)}")
    if options.minimal_pairs:
        pairs = rows(options.minimal_pairs)
        readings = (detector.read([row[side] for row in pairs]) for side in ("good", "bad"))
        good, bad = np.array([[reading.faulty for reading in side] for side in readings])
        print(f"minimal pairs ranked right: {np.mean(good < bad):.1%} of {len(pairs)}")
    if options.clean:
        flags = detector.flags(options.clean.read_text(encoding="utf-8").splitlines())
        print(f"clean sentences flagged: {np.mean(flags):.1%} of {len(flags)}")


if __name__ == "__main__":
    main()
