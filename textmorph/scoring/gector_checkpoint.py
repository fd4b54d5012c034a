"""Strict loading of GECToR's two checkpoint layouts: Grammarly's `.th` and gotutiyan's port."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig
from transformers import PreTrainedTokenizerBase as Tokenizer
from transformers.utils import cached_file

from textmorph.errors import TextmorphError

START = "$START"
_OFFICIAL_PREFIXES = {
    "text_field_embedder.token_embedder_bert.bert_model.": "bert.",
    "tag_labels_projection_layer._module.": "label_proj_layer.",
    "tag_detect_projection_layer._module.": "d_proj_layer.",
}


class Tagger(nn.Module):
    """An encoder with an edit head and a detection head, named as in the port's state dict."""

    def __init__(self, config: PreTrainedConfig, tags: int, detection_tags: int) -> None:
        super().__init__()
        self.bert = AutoModel.from_config(config, dtype=torch.float32)
        self.bert.pooler = None
        self.label_proj_layer = nn.Linear(config.hidden_size, tags)
        self.d_proj_layer = nn.Linear(config.hidden_size, detection_tags)


@dataclass(frozen=True)
class Checkpoint:
    tagger: Tagger
    tokenizer: Tokenizer
    tags: list[str]  # One for each row of the edit head.
    official: bool


def load_checkpoint(path: str, encoder: str | None, labels: str | None) -> Checkpoint:
    if path.endswith(".th") or Path(path).is_file():
        if encoder is None or labels is None:
            raise TextmorphError(
                f"{path} holds only weights. Also set `encoder` (such as FacebookAI/roberta-base) "
                "and `labels` (the path of GECToR's data/output_vocabulary/labels.txt)."
            )
        return _load_official(path, encoder, labels)
    if labels is not None:
        raise TextmorphError(f"`labels` is for .th files; {path} has its own. Leave it unset.")
    return _load_port(path, encoder)


def _load_official(path: str, encoder: str, labels: str) -> Checkpoint:
    with _reading(f"GECToR's labels from {labels}"):
        tags = Path(labels).read_text(encoding="utf-8").split()
    if tags[:1] != ["$KEEP"]:
        raise TextmorphError(f"{labels} does not begin with $KEEP. Give GECToR's labels.txt.")
    state = {_port_key(key): tensor for key, tensor in _read_weights(path).items()}
    with _reading(f"GECToR's encoder {encoder}"):
        config = AutoConfig.from_pretrained(encoder)
        tokenizer = AutoTokenizer.from_pretrained(encoder)
    # Only an extra embedding row shows that $START was trained as one token (special_tokens_fix).
    if any("word_embedding" in k and len(v) == config.vocab_size + 1 for k, v in state.items()):
        config.vocab_size += 1
        tokenizer.add_tokens([START])
    tagger = _filled(Tagger(config, len(tags), detection_tags=4), state, path)
    if len(tokenizer) != config.vocab_size:
        raise TextmorphError(f"The tokenizer of {encoder} does not fit {path}. Check its files.")
    return Checkpoint(tagger, tokenizer, tags, official=True)


def _load_port(path: str, encoder: str | None) -> Checkpoint:
    with _reading(f"GECToR's config.json from {path}"):
        # It declares no model type and no sizes, so transformers cannot interpret it.
        settings = json.loads(Path(cached_file(path, "config.json")).read_bytes())
        tags = sorted(settings["label2id"], key=settings["label2id"].get)[:-1]  # Less <PAD>.
        encoder = encoder or settings["model_id"]
    if "$KEEP" not in tags:
        raise TextmorphError(f"The config.json of {path} has no $KEEP tag. Give a GECToR model.")
    with _reading(f"GECToR's encoder {encoder}"):
        config = AutoConfig.from_pretrained(encoder)
    with _reading(f"GECToR's tokenizer and weights from {path}"):
        tokenizer = AutoTokenizer.from_pretrained(path, config=config, add_prefix_space=True)
        try:
            weights = cached_file(path, "model.safetensors")
        except OSError:
            weights = cached_file(path, "pytorch_model.bin")
    if START not in tokenizer.get_added_vocab():
        raise TextmorphError(f"The tokenizer in {path} lacks {START}. Copy the model's own files.")
    config.vocab_size += 1
    tagger = _filled(Tagger(config, len(tags), detection_tags=2), _read_weights(weights), path)
    return Checkpoint(tagger, tokenizer, tags, official=False)


def _port_key(key: str) -> str:
    for official, port in _OFFICIAL_PREFIXES.items():
        if key.startswith(official):
            return port + key.removeprefix(official)
    return key


def _read_weights(path: str) -> dict[str, Tensor]:
    try:
        if path.endswith(".safetensors"):
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise TextmorphError(f"There are no GECToR weights at {path}. Check the path.") from error
    except Exception as error:  # Damaged bytes raise almost any type from the unpickler.
        raise TextmorphError(
            f"{path} is not a complete weights file. Download it again."
        ) from error
    if not isinstance(state, dict) or not all(isinstance(v, Tensor) for v in state.values()):
        raise TextmorphError(f"{path} is not a bare state dict. Give a GECToR checkpoint.")
    return state


def _filled(tagger: Tagger, state: dict[str, Tensor], path: str) -> Tagger:
    """Every weight must fit: a lenient load would leave random ones and still give answers."""
    state = {k: v for k, v in state.items() if ".pooler." not in k and "position_ids" not in k}
    wanted = tagger.state_dict()
    misfits = [f"{key} is missing" for key in wanted if key not in state]
    for key, tensor in state.items():
        if key not in wanted:
            misfits.append(f"{key} is unexpected")
        elif tensor.shape != wanted[key].shape:
            misfits.append(f"{key} is {list(tensor.shape)}, not {list(wanted[key].shape)}")
    if misfits:
        raise TextmorphError(
            f"{path} does not fit GECToR: {misfits[0]} ({len(misfits)} misfits in all). "
            "Check that the encoder and labels are those it was trained with."
        )
    tagger.load_state_dict(state)
    return tagger.eval()


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = repr(error) if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise TextmorphError(
            f"Cannot read {what}: {cause.rstrip('.')}. Check the path, or the hub id and network."
        ) from error
