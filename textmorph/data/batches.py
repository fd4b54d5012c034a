"""The Lightning data module: an endless stream of batches that depends on the step alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pytorch_lightning as pl
from torch.utils.data import DataLoader, IterableDataset

Collate = Callable[[Sequence[Any]], dict[str, Any]]

# Examples are sorted by length within this many batches: little padding, yet a new mix each epoch.
_POOL = 50
_VALIDATION_TOKENS = 1024


class Batches(pl.LightningDataModule):
    def __init__(
        self,
        training: Sequence[Any],
        validation: Sequence[Any],
        collate: Collate,
        length: Callable[[Any], int],
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__()
        self.training, self.validation = training, sorted(validation, key=length)
        self.collate, self.batch_size, self.seed = collate, batch_size, seed
        self.lengths = np.array([length(example) for example in training])
        self.per_epoch = math.ceil(len(training) / batch_size)

    def epoch(self, number: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.seed, number])
        batches = []
        for pool in _cut(random.permutation(len(self.training)), _POOL * self.batch_size):
            batches += _cut(pool[np.argsort(self.lengths[pool], kind="stable")], self.batch_size)
        return [batches[place] for place in random.permutation(len(batches))]

    def stream(self, first: int, stride: int) -> Iterator[dict[str, Any]]:
        current, batches = -1, []
        for number in count(first, stride):
            epoch, place = divmod(number, self.per_epoch)
            if epoch != current:
                current, batches = epoch, self.epoch(epoch)
            examples = [self.training[index] for index in batches[place]]
            yield self.collate(examples) | {"seed": hash((self.seed, number)) % 2**32}

    def train_dataloader(self) -> DataLoader:
        return DataLoader(_Stream(self), batch_size=None)

    def val_dataloader(self) -> DataLoader:
        """Every rank validates on all of it, so no item is padded in or counted twice."""
        size = max(self.batch_size, _VALIDATION_TOKENS // (int(self.lengths.mean()) + 1))
        batches: Any = [self.collate(p) | {"size": len(p)} for p in _cut(self.validation, size)]
        return DataLoader(batches, batch_size=None)


class _Stream(IterableDataset):
    """Ranks take batches in turn, from where the restored step left off."""

    def __init__(self, batches: Batches) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[dict[str, Any]]:
        trainer = self.batches.trainer
        assert trainer is not None
        done = trainer.global_step * trainer.accumulate_grad_batches * trainer.world_size
        yield from self.batches.stream(done + trainer.global_rank, trainer.world_size)


def _cut(items: Any, size: int) -> list[Any]:
    return [items[begin : begin + size] for begin in range(0, len(items), size)]
