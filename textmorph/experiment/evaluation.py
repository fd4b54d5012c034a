"""Evaluating any generator on a set of pairs, in shards that ranks share and restarts keep."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from textmorph import morphing, packing
from textmorph.experiment.cache import SCRATCH, Cache, Stage
from textmorph.experiment.instruments import Instruments
from textmorph.morphing.generator import CopyStart, Generator, Pair
from textmorph.morphing.loading import load_generator
from textmorph.morphing.paths import bisect
from textmorph.morphing.rounding import ranking_precision
from textmorph.scoring.detector import SHIPPED_DETECTOR
from textmorph.scoring.scorer import Measured, Scorer, records
from textmorph.scoring.statistics import by_se_interval, results
from textmorph.storage import content_hash, read_manifest, write_json

EXTRAS = "evaluation"  # the part of a checkpoint that only evaluate.py reads
_PAIRS_PER_SHARD = 250


class Evaluator:
    def __init__(self, cache: Cache, instruments: Instruments, lm: Path | None) -> None:
        self.cache, self.instruments, self.lm = cache, instruments, lm

    @cached_property
    def _scorer(self) -> Scorer:
        return self.instruments.scorer(self.lm)

    def evaluate(
        self, model: Path | None, quality: str, pairs: Sequence[Pair], paths: int
    ) -> Stage:
        """Score a model's middles, and its paths on the first pairs. No model is the copy baseline.

        The stage holds `middles` and `paths`, a record a row; its report holds their summaries.
        """
        team, instruments = self.cache.team, self.instruments

        @cache
        def generator() -> Generator:
            return load_generator(model, team.device, quality) if model else CopyStart()

        def work(shard: int) -> dict[str, Any]:
            begin = shard * _PAIRS_PER_SHARD
            part = pairs[begin : begin + _PAIRS_PER_SHARD]
            return self._shard(generator(), part, max(paths - begin, 0))

        def make(folder: Path) -> dict[str, Any]:
            count = -(-len(pairs) // _PAIRS_PER_SHARD)
            shards = team.shards(folder / SCRATCH, "evaluation", count, work)
            report = {"signature": shards[0]["signature"]}
            for what in ("middles", "paths") if team.leads else ():
                rows = [row for shard in shards for row in shard[what]]
                write_json(folder / f"{what}.json", rows)
                if rows:
                    columns = _columns(rows)
                    report[what] = results(columns) | {"by_interval": by_se_interval(columns)}
            return report

        key = {
            "version": version("textmorph"),
            "model": [_model_hash(model, team.device), quality] if model else "copy",
            "pairs": hashlib.sha256(json.dumps(pairs).encode()).hexdigest(),
            "paths": paths,
            "scorer": [instruments.encoder, instruments.judge, instruments.scoring.precision],
            "grammar": instruments.grammar_key,
            "lm": self.lm and content_hash(self.lm),
        }
        return self.cache.stage("evaluation", key, [], make, together=True)

    def _shard(self, generator: Generator, pairs: Sequence[Pair], paths: int) -> dict[str, Any]:
        middles = generator.write(pairs)
        triplets = [(start, m.text, end) for (start, end), m in zip(pairs, middles, strict=True)]
        columns = self._scorer.measure(triplets) | {"capped": np.array([m.capped for m in middles])}
        texts = [dict(zip(("start", "middle", "end"), row, strict=True)) for row in triplets]
        morphs = bisect(generator, pairs[:paths], [middle.text for middle in middles[:paths]])
        path_columns = self._scorer.measure_paths(morphs) if morphs else {}
        return {
            "signature": self._scorer.signature,
            "middles": records(texts, columns),
            "paths": records([{"path": path} for path in morphs], path_columns),
        }


def _model_hash(folder: Path, device: torch.device) -> list[str]:
    """Of the model's own files, so that a checkpoint and its cached stage are one model."""
    parts = [part for part in sorted(folder.iterdir()) if part.name != EXTRAS]
    if read_manifest(folder)["kind"] != "mined":
        return [*map(content_hash, parts)]
    # Most of this generator is our code.
    code = [*sorted(Path(morphing.__file__).parent.glob("*.py")), Path(packing.__file__)]
    return [*map(content_hash, [*parts, *code, SHIPPED_DETECTOR]), ranking_precision(device)]


def _columns(rows: Sequence[dict[str, Any]]) -> Measured:
    names = [name for name in rows[0] if name not in ("start", "middle", "end", "path")]
    return {
        name: np.array([np.nan if row[name] is None else row[name] for row in rows])
        for name in names
    }
