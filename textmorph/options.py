"""Checks and notices that the command line and the Python interface share. They need no model."""

from collections.abc import Sequence

from textmorph.errors import TextmorphError

QUALITIES = ("best", "fast")
PRECISIONS = ("fp32", "bf16", "auto")


def check_at(at: float) -> None:
    if not 0 < at < 1:
        raise TextmorphError(f"The point to aim at must lie between 0 and 1, not {at}.")


def check_count(name: str, count: int, least: int) -> None:
    if not isinstance(count, int) or count < least:
        raise TextmorphError(f"{name} must be a whole number from {least} up, not {count}.")


def short_path_notice(path: Sequence[str], steps: int) -> str:
    return f"Only {max(len(path) - 2, 0)} of the {steps} steps fit between these sentences."
