"""The stages that need no trained model: corpus, pairs, 3-gram model, vectors, mined triplets."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from textmorph.data import mining, pairs
from textmorph.data.corpus import read_corpus
from textmorph.data.download import download
from textmorph.data.neighbours import NeighbourIndex
from textmorph.data.pairs import ScoredPair
from textmorph.errors import TextmorphError
from textmorph.experiment.cache import SCRATCH, Cache, Stage
from textmorph.experiment.instruments import Instruments
from textmorph.experiment.settings import Search, Training
from textmorph.scoring.bertscore import BertScore
from textmorph.scoring.encoders import Encoder
from textmorph.scoring.kneser_ney import write_arpa
from textmorph.scoring.ngram import NgramModel
from textmorph.storage import ASSETS, content_hash, write_json
from textmorph.text import paper_form
from textmorph.vectors.building import import_vectors, train_vectors

LM_FILE = "lm.arpa"
_MIN_TRAINING_SENTENCES = 100


class Datasets:
    def __init__(self, settings: Training, cache: Cache, instruments: Instruments) -> None:
        self.settings, self.cache, self.instruments = settings, cache, instruments
        self.team = cache.team

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.data.seed, *stream])

    @cached_property
    def corpus(self) -> Stage:
        data = self.settings.data
        if data.path is None and data.url and self.team.leads:
            download(data.url, self.cache.root / "downloads")
        self.team.agree(None)
        if data.path is not None:
            path = Path(data.path).expanduser()
        else:
            path = (
                download(data.url, self.cache.root / "downloads")
                if data.url
                else ASSETS / "sample.txt"
            )

        def make(folder: Path) -> dict[str, Any]:
            corpus = read_corpus(path)
            every = {paper_form(sentence): sentence for sentence in corpus.sentences}
            kept = {form: text for form, text in every.items() if form.count(" ") < data.max_tokens}
            write_json(folder / "sentences.json", list(kept.values()))
            write_json(folder / "forms.json", list(kept))
            skipped = corpus.skipped | {"over data.max_tokens": len(every) - len(kept)}
            return {"rows": corpus.rows, "skipped": skipped, "sentences": len(kept)}

        if not path.is_file():
            raise TextmorphError(f"The corpus {path} is not a file. Check data.path.")
        stage = self.cache.stage("corpus", [content_hash(path), data.max_tokens], [], make)
        report, wanted = stage.report, self.settings.pairs
        skipped = ", ".join(f"{count:,} {why}" for why, count in report["skipped"].items() if count)
        self.team.say(
            f"corpus: {report['sentences']:,} sentences from {report['rows']:,} rows"
            f" (skipped: {skipped or 'none'})"
        )
        reserved = 2 * (wanted.validation + wanted.test.count // wanted.test.max_uses)
        if report["sentences"] < (needed := 2 * reserved + _MIN_TRAINING_SENTENCES):
            raise TextmorphError(
                f"The corpus {path} has {report['sentences']:,} usable sentences, and these "
                f"settings need {needed:,}. Use a larger corpus, a smaller scale or a lower "
                "pairs.test.count."
            )
        return stage

    @cached_property
    def sentences(self) -> list[str]:
        return self.corpus.read("sentences")

    @cached_property
    def forms(self) -> list[str]:
        return self.corpus.read("forms")

    @cached_property
    def training_ids(self) -> list[int]:
        """The corpus, shuffled, without any sentence of a validation or test pair."""
        held_out = self.pairs("validation") + self.pairs("test")
        reserved = {paper_form(sentence) for pair in held_out for sentence in pair}
        order = self.random(0).permutation(len(self.forms)).tolist()
        return [index for index in order if self.forms[index] not in reserved]

    @cached_property
    def training_forms(self) -> list[str]:
        return [self.forms[index] for index in self.training_ids]

    def pairs(self, split: str) -> list[tuple[str, str]]:
        return [(start, end) for start, end, _ in self.reserved.read(split)]

    def check_inputs(self) -> None:
        """Read the user's own files first: a fault in one must not wait for hours of work."""
        _ = self.corpus
        if self.settings.scoring.lm is not None:
            _ = self.language_model
        if self.settings.vectors.path is not None:
            _ = self.vectors

    def sentence_splits(self) -> tuple[list[str], list[str]]:
        """Training and validation sentences of the GRU models: 80% and 10%, as in the paper."""
        forms = self.training_forms[: self.settings.data.sentences]
        tenth = len(forms) // 10
        return forms[2 * tenth :], forms[tenth : 2 * tenth]

    def _candidates(
        self, folder: Path, forms: Sequence[str], search: Search, stream: int
    ) -> list[ScoredPair]:
        index = cache(lambda: NeighbourIndex(forms))
        shards = self.team.shards(
            folder / SCRATCH,
            "pairs",
            pairs.shard_count(search.encoded),
            lambda shard: pairs.search_shard(
                forms,
                index(),
                self.instruments.search_similarity,
                search.group_size,
                self.random(stream, shard),
            ),
        )
        return [pair for shard in shards for pair in shard]

    def _save_pairs(
        self, path: Path, chosen: Sequence[ScoredPair], texts: Sequence[str]
    ) -> list[int]:
        if not chosen:
            raise TextmorphError(f"Found no {path.stem} pairs. Use a larger corpus.")
        if self.team.leads:
            write_json(path, [(texts[start], texts[end], se) for start, end, se in chosen])
        return pairs.interval_counts(se for _, _, se in chosen)

    def report_intervals(self, what: str, counts: Sequence[int], wanted: int) -> None:
        self.team.say(f"{what}: {sum(counts):,}; {pairs.describe_shortfall(counts, wanted)}")

    @cached_property
    def reserved(self) -> Stage:
        """Validation and test pairs, in ordinary text. They share no sentence."""
        validation_count, search = self.settings.pairs.validation, self.settings.pairs.test

        def make(folder: Path) -> dict[str, Any]:
            found = self._candidates(folder, self.forms, search, stream=1)
            random = self.random(2)
            validation = pairs.choose_pairs(found, validation_count, 1, random)
            taken = {index for pair in validation for index in pair[:2]}
            free = [pair for pair in found if taken.isdisjoint(pair[:2])]
            test = pairs.choose_pairs(free, search.count, search.max_uses, random)
            report = {}
            for split, chosen in {"validation": validation, "test": test}.items():
                mixed = [chosen[place] for place in random.permutation(len(chosen))]
                ordered = pairs.interleaved(mixed, lambda pair: pair[2])
                report[split] = self._save_pairs(folder / f"{split}.json", ordered, self.sentences)
            return report

        key = [validation_count, search, self.settings.data.seed, self.instruments.search_key]
        stage = self.cache.stage("reserved", key, [self.corpus], make, together=True)
        self.report_intervals("validation pairs", stage.report["validation"], validation_count)
        self.report_intervals("test pairs", stage.report["test"], search.count)
        return stage

    @cached_property
    def training_pairs(self) -> Stage:
        search = self.settings.pairs.train

        def make(folder: Path) -> dict[str, Any]:
            found = self._candidates(folder, self.training_forms, search, stream=3)
            chosen = pairs.choose_pairs(found, search.count, search.max_uses, self.random(4))
            return {"train": self._save_pairs(folder / "train.json", chosen, self.training_forms)}

        stage = self.cache.stage("pairs", search, [self.reserved], make, together=True)
        self.report_intervals("training pairs", stage.report["train"], search.count)
        return stage

    @cached_property
    def language_model(self) -> Stage:
        if self.settings.scoring.lm is not None:
            given = Path(self.settings.scoring.lm).expanduser()

            def adopt(folder: Path) -> dict[str, Any]:
                NgramModel(given)
                shutil.copyfile(given, folder / LM_FILE)
                return {}

            return self.cache.stage("lm", content_hash(given), [], adopt)

        def estimate(folder: Path) -> dict[str, Any]:
            write_arpa(self.training_forms, folder / LM_FILE)
            return {"sentences": len(self.training_forms)}

        return self.cache.stage("lm", {}, [self.reserved], estimate)

    @cached_property
    def vectors(self) -> Stage:
        options = asdict(self.settings.vectors)
        if (given := options.pop("path")) is not None:
            source = Path(given).expanduser()

            def adopt(folder: Path) -> dict[str, Any]:
                import_vectors(source, folder)
                return {}

            return self.cache.stage("vectors", content_hash(source), [], adopt)

        def train(folder: Path) -> dict[str, Any]:
            train_vectors(self.training_forms, folder, seed=self.settings.data.seed, **options)
            return {"sentences": len(self.training_forms)}

        return self.cache.stage("vectors", options, [self.reserved], train)

    @cached_property
    def mined(self) -> Stage:
        """Triplets of corpus sentences, in ordinary text."""
        settings, size = self.settings.mining, mining.MIDDLES_PER_SHARD

        def make(folder: Path) -> dict[str, Any]:
            forms = self.training_forms
            index = cache(lambda: NeighbourIndex(forms))
            encoder, precision = Encoder(**settings.encoder), self.settings.scoring.search_precision
            similarity = cache(lambda: BertScore(encoder, self.team.device, precision))
            texts = [self.sentences[index] for index in self.training_ids]
            total = min(settings.middles, len(forms))
            shards = self.team.shards(
                folder / SCRATCH,
                "mining",
                -(-total // size),
                lambda shard: mining.mine(
                    np.arange(shard * size, min((shard + 1) * size, total)),
                    forms,
                    texts,
                    index(),
                    similarity(),
                    self.random(5, shard),
                ),
            )
            triplets = [triplet for shard in shards for triplet in shard]
            if self.team.leads:
                write_json(folder / "triplets.json", triplets)
            return {"middles": total, "triplets": pairs.interval_counts(t[3] for t in triplets)}

        return self.cache.stage("mined-triplets", settings, [self.reserved], make, together=True)
