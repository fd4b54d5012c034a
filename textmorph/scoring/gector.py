"""Would GECToR (Omelianchuk et al., 2020) change this sentence, ignoring case?"""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from transformers import BatchEncoding

from textmorph.errors import TextmorphError
from textmorph.scoring.gector_checkpoint import START, load_checkpoint
from textmorph.storage import content_hash
from textmorph.text import paper_form

_PASSES = 5
_BATCH_SIZE = 32
_INCORRECT = 1  # Row of the detection head, in both layouts.
_NO_EDIT = frozenset({"$KEEP", "@@UNKNOWN@@", "@@PADDING@@", "<OOV>"})
_CASE_TAGS: dict[str, Callable[[str], str]] = {
    "$TRANSFORM_CASE_LOWER": str.lower,
    "$TRANSFORM_CASE_UPPER": str.upper,
    "$TRANSFORM_CASE_CAPITAL": str.capitalize,
    "$TRANSFORM_CASE_CAPITAL_1": lambda word: word[:1] + word[1:].capitalize(),
    "$TRANSFORM_CASE_UPPER_-1": lambda word: word[:-1].upper() + word[-1:],
}
_TREEBANK_SPLITS = {"cannot": "can not", "gonna": "gon na", "gotta": "got ta"}


def treebank_tokens(sentence: str) -> list[str]:
    """Lower-case tokens as GECToR was trained on them: `is n't`, `ca n't`, `wo n't`."""
    form = re.sub(r"n 't\b", " n't", paper_form(sentence))
    return [part for word in form.split() for part in _TREEBANK_SPLITS.get(word, word).split()]


class Gector:
    """`path` is a folder or hub id of the port, or an official `.th` file.

    A `.th` also needs `encoder` and `labels`, the path of `labels.txt`. For the port, `encoder`
    replaces the one that its config names.
    """

    def __init__(
        self,
        path: str,
        *,
        device: str = "cpu",
        keep_bias: float,
        min_error_probability: float,
        encoder: str | None = None,
        labels: str | None = None,
    ) -> None:
        if not 0 <= min_error_probability <= 1:
            raise TextmorphError(
                f"min_error_probability must be from 0 to 1, not {min_error_probability}."
            )
        self._keep_bias, self._minimum, self._device = keep_bias, min_error_probability, device
        self._checkpoint = load_checkpoint(path, encoder, labels)
        files = [Path(file) for file in (path, labels) if file and Path(file).exists()]
        source = "-".join([Path(path).name, *(content_hash(file)[:8] for file in files)])
        self.name = f"gector:{source}:{keep_bias:g}:{min_error_probability:g}"
        config = self._checkpoint.tagger.to(device).bert.config
        positions = getattr(config, "max_position_embeddings", -1)  # XLNet's -1 means no limit.
        reserved = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        self._max_pieces = positions - reserved if positions > 0 else math.inf

    def flags(self, sentences: Sequence[str]) -> list[bool]:
        """True where GECToR would change more than case, and for an empty sentence."""
        pending = {sentence: treebank_tokens(sentence) for sentence in sentences}
        flagged = {sentence for sentence, words in pending.items() if not words}
        # A word gets one tag a pass, so a case edit can hide a real one: apply it and ask again.
        for _ in range(_PASSES):
            queue = sorted((s for s in pending if s not in flagged), key=len)
            for offset in range(0, len(queue), _BATCH_SIZE):
                batch = queue[offset : offset + _BATCH_SIZE]
                rows = [[START, *pending.pop(sentence)] for sentence in batch]
                for sentence, words, edits in zip(batch, rows, self._edits(rows), strict=True):
                    recased = _recased(words, edits)
                    if recased is None:
                        flagged.add(sentence)
                    elif recased[1:] != words[1:]:
                        pending[sentence] = recased[1:]
        return [sentence in flagged for sentence in sentences]

    @torch.inference_mode()
    def _edits(self, rows: list[list[str]]) -> list[dict[int, str]]:
        """One pass: for each row, the tag of every word that GECToR would edit, by word index."""
        tagger, tags = self._checkpoint.tagger, self._checkpoint.tags
        encoding, first_pieces = self._encode(rows)
        hidden = tagger.bert(
            input_ids=encoding["input_ids"].to(self._device),
            attention_mask=encoding["attention_mask"].to(self._device),
        ).last_hidden_state  # [rows, pieces, hidden]
        edits: list[dict[int, str]] = [{} for _ in rows]
        for found, pieces, first_piece in zip(edits, hidden, first_pieces, strict=True):
            vectors = pieces[list(first_piece.values())]  # [words, hidden]
            if tagger.d_proj_layer(vectors).softmax(-1)[:, _INCORRECT].max() < self._minimum:
                continue
            probabilities = tagger.label_proj_layer(vectors).softmax(-1)
            probabilities[:, tags.index("$KEEP")] += self._keep_bias
            confidences, best = (values.tolist() for values in probabilities.max(-1))
            for word, confidence, tag in zip(first_piece, confidences, best, strict=True):
                if confidence >= self._minimum and tags[tag] not in _NO_EDIT:
                    found[word] = tags[tag]
        return edits

    def _encode(self, rows: list[list[str]]) -> tuple[BatchEncoding, list[dict[int, int]]]:
        """The pieces, and for each row the position of each word's first piece."""
        official = self._checkpoint.official
        encoding = self._checkpoint.tokenizer(
            [" ".join(words) for words in rows] if official else rows,
            is_split_into_words=not official,
            add_special_tokens=not official,
            padding=True,
            padding_side="right",
            return_tensors="pt",
            verbose=False,
        )
        first_pieces = []
        for words, pieces in zip(rows, encoding.encodings, strict=True):
            if (length := sum(pieces.attention_mask)) > self._max_pieces:
                raise TextmorphError(
                    f"The sentence that begins `{' '.join(words[1:6])}` has {length} pieces; "
                    f"GECToR's encoder takes {self._max_pieces}. Shorten it."
                )
            owners = _owners(words, pieces.offsets[:length]) if official else pieces.word_ids
            first_pieces.append({w: owners.index(w) for w in range(len(words)) if w in owners})
        return encoding, first_pieces


def _owners(words: list[str], offsets: list[tuple[int, int]]) -> list[int | None]:
    """The word of each piece, from its characters in the space-joined text."""
    word_at = [index for index, word in enumerate(words) for _ in f"{word} "]
    # A piece may start on the space before its word; a lone space has no width once trimmed.
    return [word_at[max(start, end - 1)] for start, end in offsets]


def _recased(words: list[str], edits: dict[int, str]) -> list[str] | None:
    """The words after their edits, or None if any edit changes more than case."""
    words = list(words)
    for index, tag in edits.items():
        if tag in _CASE_TAGS:
            words[index] = _CASE_TAGS[tag](words[index])
        elif tag.lower() == f"$replace_{words[index].lower()}":
            words[index] = tag.removeprefix("$REPLACE_")
        else:
            return None
    return words
