"""Bayesian search: the next values to try, given the trials so far."""

from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial

from textmorph.errors import TextmorphError
from textmorph.experiment.settings import Sweep

Values = dict[str, Any]


def distributions(space: Mapping[str, Any], prefix: str = "") -> dict[str, BaseDistribution]:
    """A list is a choice, and `low` and `high` are a range: of integers, if both are."""
    found: dict[str, BaseDistribution] = {}
    for key, node in space.items():
        name = prefix + key
        try:
            if isinstance(node, list):
                found[name] = CategoricalDistribution(node)
            elif "low" in node:
                whole = isinstance(node["low"], int) and isinstance(node["high"], int)
                found[name] = (IntDistribution if whole else FloatDistribution)(**node)
            else:
                found |= distributions(node, f"{name}.")
        except TextmorphError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise TextmorphError(
                f"sweep.space.{name} must be a list of values, or a range such as "
                f"{{low: 1e-5, high: 1e-2, log: true}}: {error}"
            ) from error
    return found


def propose(sweep: Sweep, earlier: Sequence[tuple[Values, float | None]]) -> Values:
    """`earlier` pairs each trial's values with its cost, which is None while it runs.

    The study is rebuilt from them each time, so a resumed search goes the way of an unbroken one.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = distributions(sweep.space)
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=sweep.random_trials, seed=hash((sweep.seed, len(earlier))) % 2**32
    )
    study = optuna.create_study(sampler=sampler)
    for values, cost in earlier:
        if cost is not None:
            study.add_trial(
                create_trial(
                    state=TrialState.COMPLETE, value=cost, params=values, distributions=space
                )
            )
    return {name: _rounded(value, space[name]) for name, value in study.ask(space).params.items()}


def _rounded(value: Any, distribution: BaseDistribution) -> Any:
    """To three digits, which a person can read in a table and type again."""
    if not isinstance(distribution, FloatDistribution) or distribution.step:
        return value
    return min(max(float(f"{value:.3g}"), distribution.low), distribution.high)
