"""The stages that train a model, and the triplets that the trained autoencoder writes."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch

from textmorph.data.batches import Batches
from textmorph.data.damage import Damager
from textmorph.data.pairs import interval_counts
from textmorph.data.triplets import FILTERS, Triplet, even_over_se, filter_triplets
from textmorph.errors import TextmorphError
from textmorph.experiment.cache import SCRATCH, Stage
from textmorph.experiment.datasets import LM_FILE, Datasets
from textmorph.experiment.fitting import Record, fit, training_precision
from textmorph.experiment.settings import Model
from textmorph.models.base import Trainable
from textmorph.models.detector import DetectorModule
from textmorph.models.gpt2 import Gpt2Module
from textmorph.models.recurrent import AutoencoderModule, SentenceVaeModule
from textmorph.morphing.loading import load_generator
from textmorph.scoring.metrics import summarise
from textmorph.scoring.ngram import NgramModel
from textmorph.scoring.scorer import similarity_columns
from textmorph.storage import content_hash, write_json, write_manifest
from textmorph.vectors.lookup import WordVectors

Setup = tuple[Trainable, Sequence[Any], Sequence[Any]]  # module, training and validation examples

_PAIRS_PER_SHARD = 5000
_MAX_VALIDATION_EXAMPLES = 6000
_MAX_VALIDATION_TRIPLETS = 500


class Pipeline(Datasets):
    def trained(self, model: Model, seed: int, log: Callable[[Record], None]) -> Stage:
        """The stage holds the final step's weights in `model`, and the history of the fit."""
        trainer, team = self.settings.trainer, self.team
        inputs = self._inputs(model.kind)

        def make(folder: Path) -> dict[str, Any]:
            torch.manual_seed(seed)
            module, training, validation = self._set_up(model, seed)
            batches = Batches(
                training, validation, module.collate, module.length, model.batch_size, seed
            )
            history = fit(
                module,
                batches,
                model,
                trainer,
                team,
                folder / SCRATCH,
                log,
                lambda: self._probe(module),
            )
            if team.leads:
                (folder / "model").mkdir(exist_ok=True)
                fields = module.export(folder / "model")
                write_manifest(folder / "model", **fields, step=history[-1]["step"])
                write_json(folder / "history.json", history)
            return {"examples": len(training), "steps": history[-1]["step"]}

        key: dict[str, Any] = {
            "model": model,
            "seed": seed,
            "sentences": self.settings.data.sentences if model.kind in ("ae", "svae") else None,
            "processes": team.size,
            "accumulate": trainer.accumulate,
            "precision": training_precision(trainer, team.device),
        }
        if (base := model.options.get("base")) and Path(base).is_dir():
            key["base"] = content_hash(Path(base))
        return self.cache.stage(model.kind, key, inputs, make, together=True)

    def _inputs(self, kind: str) -> list[Stage]:
        if kind == "ae":
            return [self.reserved, self.vectors]
        if kind == "gpt2":
            return [self.triplets]
        return [self.mined if kind == "mined" else self.reserved]

    def _set_up(self, model: Model, seed: int) -> Setup:
        options: dict[str, Any] = model.options | {"lr": model.lr}
        if model.kind in ("gpt2", "mined"):
            module = Gpt2Module(model.kind, **options)
            triplets = [Triplet(*row) for row in self._inputs(model.kind)[0].read("triplets")]
            triplets = [triplets[place] for place in self.random(6).permutation(len(triplets))]
            held_out = min(max(len(triplets) // 10, 1), _MAX_VALIDATION_TRIPLETS)
            return module, module.rows(triplets[held_out:]), module.rows(triplets[:held_out])
        if model.kind == "detector":
            forms = self.training_forms
            held_out = min(len(forms) // 10, _MAX_VALIDATION_EXAMPLES)
            wanted = options.pop("examples")
            return (
                DetectorModule(**options),
                Damager(forms[held_out:], seed).examples(forms[held_out:], wanted),
                Damager(forms, self.settings.data.seed).examples(forms, held_out),
            )
        training, validation = self.sentence_splits()
        if model.kind == "svae":
            return SentenceVaeModule(training, **options), training, validation
        vectors = WordVectors(self.vectors.folder)
        return AutoencoderModule(training, vectors, **options), training, validation

    def _probe(self, module: Trainable) -> Record:
        """The paper's similarity metrics on the validation pairs, while training goes on."""
        generator = module.generator()
        if generator is None:
            return {}
        pairs = self.pairs("validation")
        triplets = [
            (start, middle.text, end)
            for (start, end), middle in zip(pairs, generator.write(pairs), strict=True)
        ]
        figures = summarise(similarity_columns(triplets, self.instruments.search_similarity))
        return {f"val/{name}": value for name, value in figures.items() if value is not None}

    @cached_property
    def triplets(self) -> Stage:
        """Those that passed the filters, thinned to an even spread over SE."""
        settings, passed = self.settings.triplets, self._filtered
        funnel = passed.report
        removed = ", ".join(f"{name} {funnel['removed'][name]:,}" for name in FILTERS)
        self.team.say(f"triplets: {funnel['pairs']:,} written; removed by {removed}")

        def make(folder: Path) -> dict[str, Any]:
            found = [Triplet(*row) for row in passed.read("triplets")]
            mixed = [found[place] for place in self.random(7).permutation(len(found))]
            chosen = even_over_se(mixed, settings.count)
            write_json(folder / "triplets.json", chosen)
            return funnel | {"chosen": interval_counts(triplet.se for triplet in chosen)}

        stage = self.cache.stage("triplets", settings.count, [passed], make)
        self.report_intervals("triplets", stage.report["chosen"], settings.count)
        if (chosen := sum(stage.report["chosen"])) < max(settings.min_count, 2):
            raise TextmorphError(
                f"Only {chosen:,} triplets passed the filters, and triplets.min_count is "
                f"{settings.min_count:,}. Raise pairs.train.count and pairs.train.encoded, train "
                "the autoencoder longer (teacher.epochs), or use a larger corpus."
            )
        return stage

    @cached_property
    def _filtered(self) -> Stage:
        limits = asdict(self.settings.triplets)
        del limits["count"], limits["min_count"]
        # Its own global batch and the data seed, whatever the student is trained with.
        model, shares = self.settings.teacher, self.team.size * self.settings.trainer.accumulate
        model = replace(model, batch_size=max(model.batch_size // shares, 1))
        teacher = self.trained(model, self.settings.data.seed, lambda record: None)
        inputs = [teacher, self.training_pairs, self.language_model]

        @cache
        def tools() -> tuple[Any, ...]:
            return (
                load_generator(teacher.folder / "model", self.team.device),
                NgramModel(self.language_model.folder / LM_FILE).perplexity,
                self.instruments.checker(self.settings.scoring.search_precision).flags,
                self.instruments.search_similarity,
            )

        def make(folder: Path) -> dict[str, Any]:
            pairs, size = self.training_pairs.read("train"), _PAIRS_PER_SHARD
            shards = self.team.shards(
                folder / SCRATCH,
                "triplets",
                -(-len(pairs) // size),
                lambda n: filter_triplets(pairs[n * size : (n + 1) * size], *tools(), **limits),
            )
            if self.team.leads:
                write_json(folder / "triplets.json", [t for kept, _ in shards for t in kept])
            removed = {name: sum(counts[name] for _, counts in shards) for name in FILTERS}
            return {"pairs": len(pairs), "removed": removed}

        key = [limits, self.instruments.grammar_key]
        return self.cache.stage("filtered", key, inputs, make, together=True)
