"""Tiny random models, so that the whole pipeline runs in seconds and with no download."""

import os
from pathlib import Path

os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"

import pytest
from tiny import build_tiny_models, tiny_overrides


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory) -> Path:
    return build_tiny_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def workspace(tmp_path_factory) -> Path:
    """Shared by the tests that only need some finished stages, so that each is built once."""
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="session")
def overrides(tiny_models, workspace) -> list[str]:
    return tiny_overrides(tiny_models, workspace)


@pytest.fixture(scope="session")
def tiny_scorer(tiny_models):
    from textmorph.scoring.detector import Detector
    from textmorph.scoring.encoders import Encoder
    from textmorph.scoring.scorer import Scorer

    encoder = str(tiny_models / "roberta")
    return Scorer(
        checker=Detector(tiny_models / "detector", "cpu"),
        encoder=Encoder(encoder, 2, 0.6),
        judge=Encoder(encoder, 1, 0.6),
        device="cpu",
    )


@pytest.fixture(scope="session")
def sample() -> list[str]:
    from textmorph.storage import ASSETS

    return (ASSETS / "sample.txt").read_text().splitlines()
