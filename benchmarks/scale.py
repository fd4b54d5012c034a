"""Time and memory of the data stages at a share of the paper's counts, with tiny models.

python benchmarks/scale.py CORPUS --share 0.1
"""

import argparse
import resource
import tempfile
from pathlib import Path

import torch
import transformers
from hydra import compose, initialize_config_module
from random_models import random_copy

from textmorph.experiment.cache import Cache
from textmorph.experiment.instruments import Instruments
from textmorph.experiment.pipeline import Pipeline
from textmorph.experiment.settings import Training, typed
from textmorph.experiment.team import Team
from textmorph.models.detector import DetectorModule
from textmorph.storage import write_manifest


def tiny_encoder(configs: Path | None, folder: Path) -> Path:
    """Tokens fall into a few classes, so that even the top SE intervals can be filled."""
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    path = random_copy("FacebookAI/roberta-base", configs, folder, intermediate_size=32, **sizes)
    model = transformers.AutoModelForMaskedLM.from_pretrained(path).requires_grad_(False)
    words = model.roberta.embeddings.word_embeddings.weight
    words.copy_(100 * words[4:14][torch.arange(len(words)) % 10])
    model.save_pretrained(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--configs", type=Path, help="a folder of configs and tokenizers a model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        encoder = tiny_encoder(options.configs, folder)
        (folder / "detector").mkdir()
        fields = DetectorModule(str(encoder), 1e-3, 2, 1, 0.035).export(folder / "detector")
        write_manifest(folder / "detector", **fields | {"threshold": 9.0}, step=0)
        overrides = [
            "experiment=exp1",
            "scale=paper",
            f"data.path='{options.corpus}'",
            f"scoring.encoder={{name:'{encoder}',layer:1,baseline:0.65}}",
            "scoring.search_precision=fp32",
            f"grammar.path={folder / 'detector'}",
            "vectors={dimension:16,epochs:1,buckets:1000}",
            "teacher={embedding_size:16,hidden_size:32,min_count:100,steps:300,lr:0.01}",
            "triplets={min_count:2,max_ppl:1e9}",  # every middle goes on to be scored
        ]
        with initialize_config_module("textmorph.conf", version_base="1.3"):
            settings = typed(Training, compose("train", overrides))
        for search in (settings.pairs.test, settings.pairs.train):
            search.count = round(search.count * options.share)
            search.encoded = round(search.encoded * options.share)
        team = Team(torch.device("cpu"))
        pipeline = Pipeline(
            settings, Cache(folder / "cache", team), Instruments(settings, team.device)
        )
        for stage in pipeline.triplets.lineage():
            print(f"{stage.name}: {stage.read('stage')['seconds']} s, {stage.report}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    main()
