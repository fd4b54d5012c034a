"""What the trainer needs from every model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from textmorph.morphing.generator import Generator

Batch = dict[str, Any]


class Trainable(pl.LightningModule):
    """With `decay`, the rate rises over the first 5% of steps and then falls linearly to zero."""

    per_token: tuple[str, ...] = ()  # figures that are means over a batch's `scored` tokens

    def __init__(self, lr: float, decay: bool = False) -> None:
        super().__init__()
        self.lr, self.decay = lr, decay

    def collate(self, examples: Sequence[Any]) -> Batch:
        """Tensors, and the number of real `tokens` among them."""
        raise NotImplementedError

    def length(self, example: Any) -> int:
        raise NotImplementedError

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """`loss`, which is minimised, and any other figures to log."""
        raise NotImplementedError

    def export(self, folder: Path) -> dict[str, Any]:
        """Write the weights, and return the manifest fields that load them."""
        raise NotImplementedError

    def generator(self) -> Generator | None:
        """The current weights as a writer of middles, for validation."""
        return None

    def on_fit_start(self) -> None:
        self.train()  # hub models arrive in eval mode, and Lightning would leave dropout off

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        # Dropout depends on the batch alone, so a resumed run repeats an unbroken one.
        torch.manual_seed(batch["seed"])
        figures = self.losses(batch)
        return {
            name: value if name == "loss" else value.detach() for name, value in figures.items()
        }

    def validation_step(self, batch: Batch) -> None:
        torch.manual_seed(0)
        for name, value in self.losses(batch).items():
            weight = batch["scored" if name in self.per_token else "size"]
            self.log(f"val/{name}", value, batch_size=weight, logger=False)

    def configure_optimizers(self) -> Any:
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.Adam(trainable, lr=self.lr, fused=True)
        if not self.decay:
            return optimizer
        steps = self.trainer.max_steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]
