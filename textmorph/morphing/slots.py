"""Other words for one slot of a sentence, from a masked language model."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from textmorph.hardware import for_inference, steady_linear
from textmorph.morphing.blends import Blender, Segment, Tokens
from textmorph.morphing.sharing import ask
from textmorph.packing import PackedEncoder
from textmorph.pretrained import load_masked_lm, load_tokenizer
from textmorph.text import capitalised, paper_form, spaced_tokens

# In nats, against a word's log-probability in the slot.
_LIKENESS_BONUS = 22.0
_BORROWING_BONUS = 3.0
_MAX_SLOT_WORDS = 3
_MAX_SLOTS = 6


class SlotFiller:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self._tokenizer = load_tokenizer(name)
        model = load_masked_lm(name)
        words = model.get_input_embeddings().weight.detach()
        mean = words.mean(0)
        norms = torch.cat([(part - mean).norm(dim=1) for part in words.split(4096)])
        self._mean, self._norms = mean.to(device), norms.to(device)
        for_inference(model, device, dtype, uncopied=model.get_output_embeddings())
        self._encode, self._head = PackedEncoder(model.base_model), model.lm_head
        self._words = model.get_input_embeddings().weight

    async def third_words(self, blender: Blender, count: int) -> list[str]:
        """About `count` sentences. Where the inputs differ, each has a word like both of theirs."""
        slots = [slot for slot in blender.slots() if max(map(len, slot[1])) <= _MAX_SLOT_WORDS]
        slots = slots[:_MAX_SLOTS]
        sentences = []
        fits = await self._fits([(before, after) for before, _, after in slots])
        likenesses = await ask(self._likenesses, [self._centre(segment) for _, segment, _ in slots])
        for (before, segment, after), fit, likeness in zip(slots, fits, likenesses, strict=True):
            merit = fit + _LIKENESS_BONUS * likeness
            taken = [side[0] for side in segment if len(side) == 1]
            words = self._best_words(merit, -(-count // len(slots)), taken, opens=not before)
            sentences += [blender.text([*before, word, *after]) for word, _ in words]
        return sentences

    async def rewordings(self, sentence: str, towards: str, count: int) -> list[str]:
        """The sentence with one word that `towards` lacks replaced, preferably by its own."""
        tokens, theirs = spaced_tokens(sentence), paper_form(towards).split()
        places = [
            place
            for place, token in enumerate(tokens)
            if token[0] == " " and token[1:].isalpha() and token[1:].lower() not in theirs
        ][-_MAX_SLOTS:]
        borrowed = self._ids(spaced_tokens(towards))
        options = []
        fits = await self._fits([(tokens[:place], tokens[place + 1 :]) for place in places])
        for place, fit in zip(places, fits, strict=True):
            fit[borrowed] += _BORROWING_BONUS
            for word, merit in self._best_words(fit, count // 2, tokens, opens=not place):
                options.append((merit, "".join([*tokens[:place], word, *tokens[place + 1 :]])))
        texts = [text.strip() for _, text in sorted(options, reverse=True)[:count]]
        return [*map(capitalised, texts)] if sentence[0].isupper() else texts

    def _ids(self, tokens: Sequence[str]) -> list[int]:
        return self._tokenizer.encode("".join(tokens), add_special_tokens=False) if tokens else []

    async def _fits(self, slots: Sequence[tuple[Tokens, Tokens]]) -> list[Tensor]:
        """Every word's log-probability between each opening and ending."""
        tokenizer, mask = self._tokenizer, self._tokenizer.mask_token_id
        rows = []
        for before, after in slots:
            opening = self._ids([capitalised("".join(before).strip())] if before else [])
            inner = [*opening[-200:], mask, *self._ids(after)[:200]]  # context enough for one word
            rows.append([tokenizer.cls_token_id, *inner, tokenizer.sep_token_id])
        return await ask(self._masked_log_probs, rows)

    def _masked_log_probs(self, rows: list[list[int]]) -> list[Tensor]:
        mask = self._tokenizer.mask_token_id
        states = [s[row.index(mask)] for s, row in zip(self._encode(rows), rows, strict=True)]
        return list(self._head(torch.stack(states)).log_softmax(-1, dtype=torch.float32))

    def _best_words(
        self, merits: Tensor, count: int, taken: Collection[str], opens: bool
    ) -> list[tuple[str, float]]:
        """Whole words only, each with a leading space."""
        seen, words = {token.strip().lower() for token in taken}, []
        top = merits.topk(4 * count + len(taken))
        for token, merit in zip(top.indices.tolist(), top.values.tolist(), strict=True):
            piece = self._tokenizer.decode([token])
            word = piece.strip()
            is_whole = piece[:1] == " " or (opens and word.istitle())
            if is_whole and word.isalpha() and word.lower() not in seen:
                seen.add(word.lower())
                words.append((" " + word, merit))
        return words[:count]

    def _centre(self, segment: Segment) -> Tensor:
        """The mean direction of the segment's sides, seen from the mean of all words."""
        sides = [self._words[self._ids(side)] - self._mean for side in segment if side]
        directions = torch.stack([functional.normalize(side).mean(0) for side in sides])
        return functional.normalize(directions).mean(0)

    def _likenesses(self, centres: list[Tensor]) -> list[Tensor]:
        """Each word's mean cosine to the sides behind each centre."""
        products = steady_linear(torch.stack(centres).to(self._words.dtype), self._words)
        return [
            (row - c @ self._mean) / self._norms
            for row, c in zip(products.float(), centres, strict=True)
        ]
