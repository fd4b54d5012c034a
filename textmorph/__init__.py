"""Write the sentence halfway between two sentences, and the path from one to the other."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textmorph.errors import TextmorphError

if TYPE_CHECKING:
    from textmorph.morphing.morpher import Morpher
    from textmorph.scoring.scorer import Scorer

__all__ = ["Morpher", "Scorer", "TextmorphError"]

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages: far fewer page faults on a CPU

_HOMES = {"Morpher": "textmorph.morphing.morpher", "Scorer": "textmorph.scoring.scorer"}


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, which `textmorph --help` should not pay."""
    if name not in _HOMES:
        raise AttributeError(f"module 'textmorph' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
