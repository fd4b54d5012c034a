"""The typed form of the configs in `conf/`, where each setting is explained."""

from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from textmorph.errors import TextmorphError
from textmorph.options import QUALITIES
from textmorph.scoring.encoders import Encoder

Typed = TypeVar("Typed")


def _require_positive(group: str, settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and value <= 0:
            raise TextmorphError(f"{group}.{name} must be above 0, not {value}.")


def _require_one_of(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise TextmorphError(f"{name} must be one of {', '.join(choices)}, not {value}.")


@dataclass
class Data:
    path: str | None
    url: str | None
    seed: int
    sentences: int
    max_tokens: int


@dataclass
class Search:
    count: int
    max_uses: int
    encoded: int
    group_size: int

    def __post_init__(self) -> None:
        _require_positive("pairs.*", self, "count", "max_uses", "encoded", "group_size")


@dataclass
class Pairs:
    validation: int
    test: Search
    train: Search

    def __post_init__(self) -> None:
        _require_positive("pairs", self, "validation")


@dataclass
class Vectors:
    path: str | None
    dimension: int
    epochs: int
    buckets: int


@dataclass
class Triplets:
    count: int
    min_count: int
    max_ppl: float
    max_dif: float
    min_gain: float


@dataclass
class Mining:
    middles: int
    encoder: dict[str, Any]


_GRU = {
    "embedding_size": int,
    "hidden_size": int,
    "layers": int,
    "dropout": float,
    "min_count": int,
}
_GPT2 = {
    "base": str,
    "window": int | None,
    "dropout": float,
    "decay": bool,
    "adapter_rank": int | None,
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "ae": _GRU,
    "svae": _GRU
    | {"latent_size": int, "word_dropout": float, "kl_steepness": float, "kl_midpoint": int},
    "gpt2": _GPT2,
    "mined": _GPT2,
    "detector": {
        "base": str,
        "examples": int,
        "adapter_rank": int,
        "adapted_layers": int,
        "false_alarm_rate": float,
    },
}


@dataclass
class Model:
    kind: str
    lr: float
    batch_size: int
    epochs: int | None
    steps: int | None
    options: dict[str, Any]

    def __post_init__(self) -> None:
        _require_positive("model", self, "lr", "batch_size", "epochs", "steps")
        if self.epochs is None and self.steps is None:
            raise TextmorphError("Set model.epochs or model.steps.")
        known = _OPTIONS.get(self.kind, {})
        for name, value in self.options.items():
            if name not in known:
                raise TextmorphError(f"model.{name} is not a setting of the {self.kind} model.")
            if not isinstance(value, int | float if known[name] is float else known[name]):
                raise TextmorphError(f"model.{name} cannot be {value!r}.")


@dataclass
class Scoring:
    encoder: dict[str, Any]
    judge: dict[str, Any] | None
    precision: str
    search_precision: str
    lm: str | None

    def __post_init__(self) -> None:
        Encoder(**self.encoder)


@dataclass
class Evaluation:
    test: bool
    paths: int
    qualities: list[str]

    def __post_init__(self) -> None:
        for quality in self.qualities or [""]:
            _require_one_of("evaluation.qualities", quality, *QUALITIES)


@dataclass
class Trainer:
    accelerator: str
    devices: int
    num_nodes: int
    precision: str
    accumulate: int
    validations: int
    checkpoint_seconds: float

    def __post_init__(self) -> None:
        _require_positive("trainer", self, "num_nodes", "accumulate", "validations")
        _require_one_of("trainer.accelerator", self.accelerator, "auto", "cpu", "gpu", "mps")
        _require_one_of(
            "trainer.precision", self.precision, "auto", "32-true", "bf16-mixed", "16-mixed"
        )
        if self.devices < 1 and self.devices != -1:
            raise TextmorphError(f"trainer.devices must be above 0, or -1, not {self.devices}.")


@dataclass
class Logger:
    mode: str
    project: str
    entity: str | None
    group: str | None
    tags: list[str]
    upload_weights: bool

    def __post_init__(self) -> None:
        _require_one_of("logger.mode", self.mode, "disabled", "offline", "online")


@dataclass
class Sweep:
    metric: str | None
    direction: str | None
    parallel: int | None
    space: dict[str, Any]
    trials: int
    random_trials: int
    seed: int

    def __post_init__(self) -> None:
        _require_positive("sweep", self, "parallel", "trials")


@dataclass
class Job:
    """What training and evaluation have in common."""

    cache_dir: str
    output_dir: str
    scoring: Scoring
    grammar: dict[str, Any]
    evaluation: Evaluation
    trainer: Trainer
    logger: Logger


@dataclass
class Training(Job):
    name: str
    seed: int
    scale: dict[str, Any]
    data: Data
    pairs: Pairs
    vectors: Vectors
    triplets: Triplets
    mining: Mining
    model: Model
    teacher: Model
    sweep: dict[str, Any] | None = None


@dataclass
class Evaluating(Job):
    checkpoint: str | None
    pairs: str | None


_SHARED_MODEL_KEYS = ("kind", "lr", "batch_size", "epochs", "steps")


def typed(kind: type[Typed], config: DictConfig) -> Typed:
    """Plain, checked values. An unknown setting or a wrong type is an error that names it."""
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        for group in {"model", "teacher"} & values.keys():
            shared = {key: values[group].pop(key) for key in _SHARED_MODEL_KEYS}
            values[group] = shared | {"options": values[group]}
        settings: Any = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(kind), values))
    except OmegaConfBaseException as error:
        reason = str(error).splitlines()[0]
        raise TextmorphError(f"Bad setting '{error.full_key}': {reason}") from error
    return settings


def as_typed(settings: Job) -> dict[str, Any]:
    """The resolved settings, under the names that the command line uses."""
    values = asdict(settings)
    for group in {"model", "teacher"} & values.keys():
        values[group] |= values[group].pop("options")
    return values
