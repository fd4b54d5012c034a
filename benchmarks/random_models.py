"""Random weights for hub models' configs and tokenizers, for machines that cannot download."""

from pathlib import Path
from typing import Any

import torch
import transformers

from textmorph.pretrained import model_folder


def random_copy(name: str, source: Path | None, folder: Path, **sizes: Any) -> Path:
    """`source` holds a folder for each model with its config and tokenizer, or is None."""
    short = name.rpartition("/")[2]
    origin, target = source / short if source else model_folder(name), folder / short
    config = transformers.AutoConfig.from_pretrained(origin, **sizes)
    is_gpt2 = config.model_type == "gpt2"
    kind = transformers.AutoModelForCausalLM if is_gpt2 else transformers.AutoModelForMaskedLM
    torch.manual_seed(0)
    kind.from_config(config).save_pretrained(target)
    transformers.AutoTokenizer.from_pretrained(origin).save_pretrained(target)
    return target
