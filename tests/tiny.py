"""Random models of the real architectures at toy sizes, and the settings that go with them."""

from pathlib import Path

from textmorph.storage import ASSETS

ROOT = Path(__file__).parents[1]


def build_tiny_models(folder: Path) -> Path:
    import torch
    import transformers

    from textmorph.models.detector import DetectorModule
    from textmorph.storage import write_manifest

    sentences = (ASSETS / "sample.txt").read_text().splitlines()
    (folder / "corpus.txt").write_text("\n".join(sentences[:500]))
    texts = [" " + text for sentence in sentences for text in (sentence, sentence.lower())]
    torch.manual_seed(0)

    tokenizer = transformers.RobertaTokenizer().train_new_from_iterator(texts, 1000)
    tokenizer.model_max_length = 512
    tokenizer.save_pretrained(folder / "roberta")
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=514,
        pad_token_id=tokenizer.pad_token_id,
    )
    transformers.RobertaForMaskedLM(config).save_pretrained(folder / "roberta")

    tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(texts, 1000)
    tokenizer.save_pretrained(folder / "gpt2")
    eos = tokenizer.eos_token_id
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer),
        n_embd=32,
        n_layer=2,
        n_head=2,
        bos_token_id=eos,
        eos_token_id=eos,
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder / "gpt2")

    detector = DetectorModule(str(folder / "roberta"), 1e-3, 2, 1, 0.03)
    (folder / "detector").mkdir()
    write_manifest(folder / "detector", **detector.export(folder / "detector"), step=0)
    return folder


def scoring_overrides(models: Path, workspace: Path) -> list[str]:
    """For train.py and evaluate.py alike."""
    encoder = f"{{name:'{models / 'roberta'}',layer:LAYER,baseline:0.6}}"
    return [
        f"cache_dir={workspace / 'cache'}",
        f"output_dir={workspace / 'outputs'}",
        f"scoring.encoder={encoder.replace('LAYER', '2')}",
        f"scoring.judge={encoder.replace('LAYER', '1')}",
        "scoring.search_precision=fp32",
        f"grammar.path={models / 'detector'}",
        "trainer.accelerator=cpu",
        "trainer.precision=32-true",
        "evaluation.paths=4",
        "logger=none",
    ]


def tiny_overrides(models: Path, workspace: Path) -> list[str]:
    """For train.py. A later override of the same setting wins."""
    return [
        *scoring_overrides(models, workspace),
        f"data.path={models / 'corpus.txt'}",
        f"scale.gpt2={models / 'gpt2'}",
        f"scale.mined_gpt2={models / 'gpt2'}",
        "scale.ae_epochs=4",
        "scale.svae_epochs=1",
        "scale.gpt2_steps=8",
        "scale.detector_examples=64",
        "pairs.validation=10",
        "pairs.test={count:20,encoded:100}",
        "pairs.train={count:200,encoded:100}",
        "vectors={dimension:16,epochs:1,buckets:100,path:null}",
        "triplets={count:100,min_count:2,max_ppl:1e9,max_dif:9,min_gain:-9}",
        f"mining={{middles:100,encoder:{{name:'{models / 'roberta'}',layer:2,baseline:0.6}}}}",
    ]


def settings_for(overrides: list[str], name: str = "train"):
    from hydra import compose, initialize_config_module

    from textmorph.experiment.settings import Evaluating, Training, typed

    with initialize_config_module("textmorph.conf", version_base="1.3"):
        return typed(Training if name == "train" else Evaluating, compose(name, overrides))
