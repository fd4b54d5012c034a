"""A third word for a slot where the inputs differ, from a masked language model."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from textmorph.batching import padded
from textmorph.hardware import for_inference
from textmorph.morphing.blends import Blender, Tokens
from textmorph.pretrained import load_masked_lm, load_tokenizer

# How much a word's likeness to both fillers counts, against its log-probability in the slot.
_LIKENESS = 22.0
_MAX_SLOT_WORDS = 3
_MAX_SLOTS = 6


class SlotFiller:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self._tokenizer = load_tokenizer(name)
        model = load_masked_lm(name)
        embeddings = model.get_input_embeddings().weight.detach()
        self._words = functional.normalize(embeddings - embeddings.mean(0)).to(device, dtype)
        self._model = for_inference(model, device, dtype)

    def _ids(self, tokens: Sequence[str]) -> list[int]:
        return self._tokenizer.encode("".join(tokens), add_special_tokens=False) if tokens else []

    @torch.inference_mode()
    def fills(self, blender: Blender, count: int) -> list[str]:
        """About `count` sentences, shared among the short slots."""
        slots = [
            (before, segment, after)
            for before, segment, after in blender.slots()
            if max(map(len, segment)) <= _MAX_SLOT_WORDS
        ][:_MAX_SLOTS]
        if not slots:
            return []
        tokenizer, device = self._tokenizer, self._words.device
        opening, mask, closing = (
            tokenizer.cls_token_id,
            tokenizer.mask_token_id,
            tokenizer.sep_token_id,
        )
        rows = [
            [
                opening,
                *self._ids([blender.text(before)] * bool(before)),
                mask,
                *self._ids(after),
                closing,
            ]
            for before, _, after in slots
        ]
        ids = padded(rows, tokenizer.pad_token_id).to(device)
        hidden = self._model.base_model(ids, attention_mask=ids != tokenizer.pad_token_id)[0]
        logits = self._model.lm_head(hidden[ids == mask]).float()
        sentences = []
        for (before, segment, after), fit in zip(slots, logits, strict=True):
            merit = fit + _LIKENESS * self._likeness([side for side in segment if side])
            taken = {token.strip().lower() for side in segment if len(side) == 1 for token in side}
            words = []
            for token in merit.topk(4 * count).indices.tolist():
                piece = tokenizer.decode([token])
                word = piece.strip()
                if (
                    (piece[:1] == " " or not before)
                    and word.isalpha()
                    and word.lower() not in taken
                ):
                    taken.add(word.lower())
                    words.append(" " + word)
            sentences += [
                blender.text([*before, w, *after]) for w in words[: -(-count // len(slots))]
            ]
        return sentences

    def _likeness(self, fillers: Sequence[Tokens]) -> torch.Tensor:
        """Each word's mean cosine to the fillers."""
        centres = torch.stack([self._words[self._ids(side)].mean(0) for side in fillers])
        return functional.linear(functional.normalize(centres), self._words).float().mean(0)
