"""The results tables and their notes, as both the terminal and the report show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from textmorph.reporting import paper
from textmorph.reporting.runs import COPY, Record, System, signature_parts
from textmorph.scoring.standards import BETTER, GENERAL_DIF, STRICT_DIF


class Column(NamedTuple):
    key: str
    title: str
    meaning: str

    @property
    def better(self) -> str:
        return BETTER[self.key]


_FLUENCY = (
    Column("ppl", "PPL", "3-gram perplexity"),
    Column("unknown_words", "Unk", "words that the 3-gram model does not know"),
)
MIDDLE_COLUMNS = (
    Column("sme", "SME", "mean BERTScore of the middle to the start and to the end"),
    Column("dif", "DIF", "gap between those two scores"),
    *_FLUENCY,
    Column("er", "ER", "middles that the grammar checker flags"),
    Column("arss", "ARSS", f"middles with SME > SE and DIF < {100 * STRICT_DIF:g}"),
    Column("args", "ARGS", f"middles with SME > SE and DIF < {100 * GENERAL_DIF:g}"),
    Column("copy", "Copy", "middles equal to an input"),
    Column("usable", "Usable", "middles that meet ARSS, are no copy and are not flagged"),
    Column("distinct", "Distinct", "different sentences among the middles"),
)
PATH_COLUMNS = (
    Column("jd", "JD", "Jaccard distance between neighbouring steps"),
    Column("repeats", "Repeats", "steps that repeat an earlier one, which lowers JD"),
    Column("jd_to_inputs", "JD to inputs", "Jaccard distance of a step to the inputs"),
    *_FLUENCY,
    Column("monotone", "Monotone", "paths that leave the start and near the end steadily"),
    Column("largest_step", "Largest step", "100 minus the lowest BERTScore of one step"),
)


@dataclass(frozen=True)
class Row:
    """`figures` is a summary as `Scorer.score` gives it. A `second judge` row reads its own."""

    label: str
    figures: Record
    kind: Literal["system", "paper", "second judge"] = "system"

    def key(self, column: Column) -> str:
        return f"judge_{column.key}" if self.kind == "second judge" else column.key

    def value(self, column: Column) -> float | None:
        return self.figures.get(self.key(column))

    def interval(self, column: Column) -> Sequence[float] | None:
        return self.figures.get("intervals", {}).get(self.key(column))


@dataclass
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    judge_rows: list[Row]
    notes: list[str] = field(default_factory=list)


def scores_table(scores: Mapping[str, Record], signature: str) -> Table:
    """Middles or paths, whichever the summaries are of. A column that none has is left out."""
    of_paths = any("jd" in figures for figures in scores.values())
    rows = [Row(label, figures) for label, figures in scores.items()]
    columns = [
        column
        for column in (PATH_COLUMNS if of_paths else MIDDLE_COLUMNS)
        if any(row.value(column) is not None for row in rows)
    ]
    sizes = " or ".join(dict.fromkeys(f"{figures['n']:,}" for figures in scores.values()))
    pairs = "pair" if sizes == "1" else "pairs"
    return Table(
        f"{'Morph paths' if of_paths else 'Middle sentences'} of {sizes} {pairs}",
        columns,
        rows,
        [Row(label, f, "second judge") for label, f in scores.items() if "judge_sme" in f],
        _measurement_notes(scores, {column.key for column in columns}, signature_parts(signature)),
    )


def run_tables(systems: Sequence[System]) -> list[Table]:
    """Table 5 and, where there are paths, Table 7, with the paper's figures."""
    middles = _beside_the_paper(systems, "middles", 5, paper.TABLE_5)
    middles.notes += _system_notes(systems)
    morphed = [system for system in systems if "paths" in system.summary]
    if not morphed:
        return [middles]
    paths = _beside_the_paper(morphed, "paths", 7, paper.TABLE_7)
    paths.notes.append("JD is between neighbouring steps. The paper's may be JD to inputs.")
    return [middles, paths]


def trial_notes(systems: Sequence[System]) -> list[str]:
    """Each note once, with the systems that it is about unless it is about all."""
    models = [system for system in systems if system.name != COPY]
    notes = []
    for note in dict.fromkeys(filter(None, (model.run.note for model in models))):
        labels = [model.label for model in models if model.run.note == note]
        notes.append(note if len(labels) == len(models) else f"{', '.join(labels)}: {note}")
    return notes


def _beside_the_paper(
    systems: Sequence[System], what: str, number: int, published: Mapping[str, Record]
) -> Table:
    scores = {system.label: system.summary[what] for system in systems}
    table = scores_table(scores, systems[0].summary["signature"])
    table.title = f"Table {number}. {table.title}"
    names = [system.name for system in systems]
    last_places = {name: place for place, name in enumerate(names) if name in published}
    # A model that the paper lacks is shown beside the paper's best.
    shown = last_places or {paper.BEST: len(names) - 1}
    for name in sorted(shown, key=shown.__getitem__, reverse=True):
        table.rows.insert(shown[name] + 1, Row(paper.NAMES[name], published[name], "paper"))
    return table


def _measurement_notes(
    scores: Mapping[str, Record], shown: set[str], parts: Mapping[str, str]
) -> list[str]:
    notes = []
    if "er" in shown:
        notes.append(f"ER and Usable are by the checker {parts.get('checker')}.")
    if "ppl" in shown:
        notes.append("Unk is the share of words that the 3-gram model behind PPL does not know.")
    elif any("ppl" in figures for figures in scores.values()):
        notes.append("PPL is left out: it counts only pairs with more than 2 tokens at each end.")
    else:
        notes.append("PPL is left out: no 3-gram model was given.")
    if "repeats" in shown:
        notes.append("Repeats is the share of steps that repeat an earlier one, which lowers JD.")
    for key, what in {"empty": "are empty", "capped": "hit the length limit"}.items():
        if shares := [f"{label} {f[key]:.1f}%" for label, f in scores.items() if f.get(key)]:
            notes.append(f"Middles that {what}: {', '.join(shares)}.")
    return notes


def _system_notes(systems: Sequence[System]) -> list[str]:
    notes = ["The paper's rows are on its own pairs and 3-gram model, and its ER is by GECToR."]
    for system in systems:
        kl = system.run.record["validation"].get("kl")
        if system.name == COPY:
            notes.append("copy returns the start sentence, which is enough for a high SME.")
        elif system.name == "best":
            judged = "judge_sme" in system.summary["middles"]
            notes.append(
                f"{system.label} selects its middle by the metric and the checker that score it, "
                "which flatters its figures." + judged * " It never consults the second judge."
            )
        elif kl is not None:
            notes.append(
                f"{system.label} has a KL term of {kl:.2f} nats a sentence. A KL near 0 and few "
                "distinct middles mean that a model ignores its inputs."
            )
    return notes
