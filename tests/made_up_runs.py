"""Run folders with known sentences and scores, written without any model."""

import json
from pathlib import Path

from textmorph.storage import FORMAT, write_json, write_text

SIGNATURE = "textmorph=1|encoder=toy:L2:0.5|judge=other:L1:0.5|checker=toy-checker|lm=3gram-abc"
TRIPLETS = [  # start, middle, end, SE, to start, to end
    ("Tom is tired.", "She is tired.", "Mary is tired.", 0.85, 0.91, 0.90),
    ("Sami loved the lord.", "Sami loved the box.", "Sami closed the box.", 0.61, 0.80, 0.70),
    ("You're worth gold.", "You're worth old.", "You're not old.", 0.41, 0.85, 0.45),
    ("This building is new.", "I like cats.", "Tom isn't here.", 0.21, 0.05, 0.03),
]
FIGURES = {"sme": 58.6, "dif": 13.3, "er": 25.0, "arss": 25.0, "args": 50.0, "copy": 0.0}
FIGURES |= {"usable": 25.0, "distinct": 100.0}
FLUENCY = {"ppl": 31.4, "unknown_words": 1.5}
JUDGE = {"judge_sme": 47.1, "judge_dif": 9.9, "judge_arss": 12.5, "judge_args": 37.5}
PATHS = {"jd": 33.3, "jd_to_inputs": 44.4, "repeats": 6.2, "monotone": 75.0, "largest_step": 28.2}
DATA = {
    "pairs": {"train": [100] * 10},
    "triplets": {
        "pairs": 1000,
        "removed": {"perplexity": 500, "grammar": 200, "sme": 100, "dif": 150},
        "chosen": [4] * 10,
    },
}


def summary(figures: dict) -> dict:
    """Each interval reaches 1 below its figure and 2 above."""
    intervals = {name: [value - 1, value + 2] for name, value in figures.items()}
    return figures | {"n": len(TRIPLETS), "intervals": intervals}


def write_run(
    folder: Path, *names: str, triplets=TRIPLETS, signature=SIGNATURE, bare=False, **record
) -> Path:
    """A `bare` run has no 3-gram model, second judge, paths or training data."""
    columns = ("start", "middle", "end", "se", "to_start", "to_end")
    middles = [
        dict(zip(columns, row, strict=True))
        | {"copy": False, "empty": not row[1], "flagged": "worth old" in row[1]}
        for row in triplets
    ]
    paths = [{"path": [s, m, m, m, e], "path_se": se} for s, m, e, se, *_ in triplets]
    by_interval = [
        {"interval": f"0.{n}-0.{n + 1}", "n": 1, "se": 10.0 * n} | FIGURES for n in (2, 4, 6, 8)
    ]
    figures = FIGURES if bare else FIGURES | FLUENCY | JUDGE
    system = {"signature": signature, "middles": summary(figures) | {"by_interval": by_interval}}
    if not bare:
        system["paths"] = summary(PATHS | FLUENCY)
    systems = dict.fromkeys([*names, "copy"] if names else [], system)
    for name in systems:
        for what, rows in {"middles": middles, "paths": [] if bare else paths}.items():
            lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            write_text(folder / f"{what}-{name}.jsonl", lines)
    defaults = {
        "format": FORMAT,
        "name": names[0] if names else "detector",
        "commit": None,
        "run": folder.name,
        "config": {},
        "scale": "cpu",
        "note": None,
        "validation": {},
        "data": {} if bare else DATA,
        "systems": systems,
        "checkpoint": {"path": str(folder / "checkpoint"), "kind": "gpt2", "step": 1800},
    }
    write_json(folder / "results.json", defaults | record)
    return folder
