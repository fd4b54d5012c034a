"""The report's figures. They use no pyplot, so they need no display and share no state."""

import logging
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textmorph.reporting.runs import COPY, Record, System
from textmorph.scoring.standards import INTERVALS, interval_name

NAMES = ("pairs-by-se", "sme-by-se", "arss-by-se", "triplet-funnel")

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers serve grey print.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195")
_MARKERS = "os^DvPX*"
_GREY = "#8a919c"
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": _GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": "#e6e8ec",
    "legend.columnspacing": 1.0,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
}
_FILTERS = {"perplexity": "PPL", "grammar": "Grammar", "sme": "SME > SE", "dif": "DIF"}
_CENTRES = {interval_name(n): (n + 0.5) / INTERVALS for n in range(INTERVALS)}


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


def draw_figures(systems: Sequence[System]) -> list[Picture]:
    logging.getLogger("fontTools").setLevel(logging.WARNING)  # it logs every glyph of a PDF
    with matplotlib.rc_context(_STYLE):
        return [
            Picture(name, title, caption, _saved(axes, "png"), _saved(axes, "pdf"))
            for name, title, caption, axes in _drawings(systems)
        ]


def _drawings(systems: Sequence[System]) -> Iterator[tuple[str, str, str, Axes]]:
    pairs, sme, arss, funnel = NAMES
    training, trained = _stage(systems, "pairs")
    yield (
        pairs,
        "Figure 1. Pairs by SE interval",
        "SE is the BERTScore of start and end. The first interval also holds scores below 0."
        + (f" The training pairs are those of {trained}." if training else ""),
        _pair_counts(_intervals(systems[0]), training.get("train")),
    )
    yield (
        sme,
        "Figure 2. SME by SE interval",
        "The base is the mean SE. Above it, a middle is nearer to the inputs than they are to "
        "each other.",
        _curves(systems, "sme", base=True),
    )
    yield (
        arss,
        "ARSS by SE interval",
        "The share of middles that are nearer to the inputs than SE, and about as near to both.",
        _curves(systems, "arss", base=False),
    )
    triplets, trained = _stage(systems, "triplets")
    if triplets:
        yield (
            funnel,
            "The triplet filter's funnel",
            f"The autoencoder's middles left after each filter, and those chosen for {trained}.",
            _funnel(triplets),
        )


def _stage(systems: Sequence[System], name: str) -> tuple[Record, str]:
    """The report of the first run that has a stage, and the systems that were trained on it."""
    reports = {s.label: s.run.record["data"].get(name) for s in systems if s.name != COPY}
    first: Record = next(filter(None, reports.values()), {})
    return first, ", ".join(label for label, report in reports.items() if report == first)


def _intervals(system: System) -> list[Record]:
    return system.summary["middles"]["by_interval"]


def _axes() -> Axes:
    return Figure(figsize=(6.6, 3.9)).add_subplot()


def _se_axes(label: str) -> Axes:
    axes = _axes()
    axes.set(xlabel="SE-BERTScore", ylabel=label, xlim=(0, 1))
    axes.set_xticks([n / INTERVALS for n in range(INTERVALS + 1)])
    axes.grid(axis="y")
    return axes


def _legend(axes: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    # Above the axes, where no data can be behind it. Two short rows read better than one long.
    columns = len(labels) if len(labels) <= 6 else 4
    axes.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)


def _pair_counts(intervals: Sequence[Record], training: Sequence[int] | None) -> Axes:
    tested = {row["interval"]: row["n"] for row in intervals}
    splits = {"test": [tested.get(name, 0) for name in _CENTRES]}
    if training:
        splits["training"] = list(training)
    # Training pairs far outnumber test pairs, so bars are shares and the counts are written on.
    axes, width, bars = _se_axes("Share of the pairs (%)"), 0.84 / INTERVALS / len(splits), []
    for place, (counts, colour) in enumerate(zip(splits.values(), _COLOURS, strict=False)):
        shift = (place - (len(splits) - 1) / 2) * width
        shares = [100 * count / sum(counts) for count in counts]
        bars.append(axes.bar([x + shift for x in _CENTRES.values()], shares, width, color=colour))
        axes.bar_label(bars[-1], [f"{n:,}" for n in counts], padding=3, size=8, rotation=90)
    axes.margins(y=0.2)
    _legend(axes, bars, [f"{sum(counts):,} {split} pairs" for split, counts in splits.items()])
    return axes


def _curves(systems: Sequence[System], metric: str, base: bool) -> Axes:
    axes = _se_axes(f"{metric.upper()} (%)")

    def curve(system: System, column: str, **style: Any) -> None:
        rows = _intervals(system)
        axes.plot([_CENTRES[r["interval"]] for r in rows], [r[column] for r in rows], **style)

    for system, colour, marker in zip(systems, cycle(_COLOURS), cycle(_MARKERS)):
        if system.name == COPY:
            curve(system, metric, color=_GREY, linestyle=":", marker=".", zorder=1)
        else:
            curve(system, metric, color=colour, marker=marker, markersize=4.5)
    if base:
        curve(systems[0], "se", color="black", linestyle="--", linewidth=1, marker="_")
    _legend(axes, list(axes.lines), [system.label for system in systems] + ["base"] * base)
    return axes


def _funnel(triplets: Record) -> Axes:
    names, counts, labels = ["Written"], [triplets["pairs"]], [f"{triplets['pairs']:,}"]
    for name, removed in triplets["removed"].items():
        names.append(_FILTERS.get(name, name))
        counts.append(counts[-1] - removed)
        labels.append(f"{counts[-1]:,} ({removed:,} removed)")
    chosen = sum(triplets["chosen"])
    axes = _axes()
    colours = [_GREY, *[_COLOURS[0]] * len(triplets["removed"]), _COLOURS[2]]
    bars = axes.barh([*names, "Even over SE"], [*counts, chosen], 0.68, color=colours)
    axes.bar_label(bars, [*labels, f"{chosen:,}"], padding=4, size=9)
    axes.set(xlabel="Triplets", xlim=(0, 1.55 * counts[0]))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    return axes


def _saved(axes: Axes, kind: str) -> bytes:
    file = BytesIO()
    figure: Any = axes.figure
    figure.savefig(file, format=kind, dpi=200, bbox_inches="tight")
    return file.getvalue()
