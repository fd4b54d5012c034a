"""Checks that the command line and the Python interface share. They need no model."""

from textmorph.errors import TextmorphError

QUALITIES = ("best", "fast")


def check_at(at: float) -> None:
    if not 0 < at < 1:
        raise TextmorphError(f"The point to aim at must lie between 0 and 1, not {at}.")


def check_count(name: str, count: int, least: int) -> None:
    if not isinstance(count, int) or count < least:
        raise TextmorphError(f"{name} must be a whole number from {least} up, not {count}.")
