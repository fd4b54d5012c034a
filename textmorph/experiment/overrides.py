"""Hydra's overrides: grids of them, and the configs that they compose."""

from collections.abc import Sequence
from itertools import product

from hydra import compose
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from textmorph.errors import TextmorphError

PAPER_EXPERIMENTS = ("ae", "svae", "exp1", "exp2")


def grid(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination of the values given, as in `model.lr=1e-5,2e-5 seed=range(3)`."""
    return [list(point) for point in product(*map(_choices, overrides))]


def _choices(text: str) -> list[str]:
    try:
        override = OverridesParser.create().parse_override(text)
    except HydraException as error:
        raise TextmorphError(
            f"Cannot read the setting {text!r}. Write name=value, and give a value with special "
            """characters quotes of its own: 'data.path="café (1).txt"'."""
        ) from error
    if override.key_or_group.startswith(("hydra/sweeper", "hydra.sweeper")):
        raise TextmorphError("Hydra's sweepers are not used. Use -m for a grid, or sweep=lr.")
    if not override.is_sweep_override():
        return [text]
    if not override.is_discrete_sweep():
        raise TextmorphError(f"{text} is no list of values. For a search, use sweep=lr.")
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def assignment(key: str, value: object) -> str:
    if isinstance(value, str):
        return f"{key}={QuotedString(value, Quote.double).with_quotes()}"
    return f"{key}={'null' if value is None else value}"


def _choice(overrides: Sequence[str], group: str) -> str | None:
    return compose("train", list(overrides), return_hydra_config=True).hydra.runtime.choices[group]


def has_launcher(overrides: Sequence[str]) -> bool:
    return _choice(overrides, "hydra/launcher") != "basic"


def one_job_each(overrides: Sequence[str]) -> list[list[str]]:
    """`experiment=all` stands for four jobs."""
    if _choice(overrides, "experiment") != "all":
        return [list(overrides)]
    others = [override for override in overrides if key_of(override) != "experiment"]
    return [[f"experiment={experiment}", *others] for experiment in PAPER_EXPERIMENTS]
