"""Loading hub models and their tokenizers. A model already on disk causes no network request."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from torch import nn
from transformers.pytorch_utils import Conv1D

from textmorph.errors import TextmorphError

_FILES = ["config.json", "model*.safetensors*", "tokenizer*.json", "vocab.*", "merges.txt"]
_LOADING = threading.Lock()  # transformers patches its own classes while it loads a model

# Loading fewer layers, or no head, is deliberate; the reports about it would only alarm.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
huggingface_hub.utils.enable_progress_bars()


def model_folder(name: str | Path) -> Path:
    """Where a model's files are, after downloading them if need be."""
    if Path(name).is_dir():
        return Path(name)
    try:
        return _snapshot(str(name), local_files_only=True)
    except (OSError, ValueError):
        pass
    try:
        return _snapshot(str(name), local_files_only=False)
    except Exception as error:
        raise TextmorphError(
            f"The model '{name}' is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Check its name and the network, or run "
            f"`hf download {name}` on a connected machine and copy its Hugging Face cache here."
        ) from error


def _snapshot(name: str, local_files_only: bool) -> Path:
    folder = Path(
        huggingface_hub.snapshot_download(
            name, allow_patterns=_FILES, local_files_only=local_files_only
        )
    )
    has_tokenizer = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))
    if not (has_tokenizer and any(folder.glob("model*.safetensors"))):
        raise FileNotFoundError(f"{name} lacks safetensors weights or a tokenizer")
    return folder


@lru_cache(maxsize=4)
def load_tokenizer(name: str | Path) -> Any:
    """Words keep their leading space, and text such as `</s>` stays text."""
    return transformers.AutoTokenizer.from_pretrained(
        model_folder(name), add_prefix_space=True, split_special_tokens=True
    )


def _load(kind: Any, name: str | Path, **config: Any) -> Any:
    with _LOADING:
        return kind.from_pretrained(model_folder(name), **config)


def load_encoder(name: str | Path, **config: Any) -> Any:
    return _load(transformers.AutoModel, name, add_pooling_layer=False, **config)


def load_masked_lm(name: str | Path) -> Any:
    return _load(transformers.AutoModelForMaskedLM, name)


def load_gpt2(name: str | Path, **config: Any) -> Any:
    if transformers.AutoConfig.from_pretrained(model_folder(name)).model_type != "gpt2":
        raise TextmorphError(f"'{name}' is not a GPT-2 model, which is the only kind supported.")
    # The same function as GPT-2's `gelu_new`, in one kernel instead of eight.
    return _load(
        transformers.GPT2LMHeadModel, name, activation_function="gelu_pytorch_tanh", **config
    )


def use_linear_layers(gpt2: nn.Module) -> None:
    """Swap GPT-2's transposed layers for `nn.Linear`, which adapters and oneDNN work on."""
    for name in [name for name, part in gpt2.named_modules() if isinstance(part, Conv1D)]:
        layer: Any = gpt2.get_submodule(name)
        linear = nn.Linear(layer.nx, layer.nf, device="meta")
        linear.weight, linear.bias = nn.Parameter(layer.weight.detach().T.contiguous()), layer.bias
        gpt2.set_submodule(name, linear)
