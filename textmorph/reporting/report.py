"""One HTML file that needs nothing else, and its figures for papers."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from textmorph.atomic import replacing
from textmorph.errors import TextmorphError
from textmorph.reporting import examples, figures, paper
from textmorph.reporting.changes import changed_words
from textmorph.reporting.results import run_tables, trial_notes
from textmorph.reporting.runs import COPY, comparable_systems, read_run
from textmorph.storage import ASSETS, write_text


def write_report(runs: Sequence[Path], folder: Path) -> Path:
    """Write `report.html` and `figures/` in `folder`, for runs on the same pairs."""
    systems = comparable_systems([read_run(run) for run in runs])
    if not systems:
        raise TextmorphError(
            "None of these runs has test results to report. Run evaluate.py on a checkpoint first."
        )
    models = [system for system in systems if system.name != COPY]
    pictures = figures.draw_figures(systems)
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    page = environment.get_template("report.html.jinja").render(
        models=models,
        signature=systems[0].summary["signature"],
        trial_notes=trial_notes(systems),
        tables=run_tables(systems),
        pictures=pictures,
        middles=examples.middle_examples(systems, paper.TABLE_4_SE),
        paths=examples.path_examples(systems, paper.TABLE_6_SE),
        failures={model.label: examples.worst_failures(model.middles) for model in models},
        changed_words=changed_words,
        standard_met=examples.standard_met,
    )
    _save_figures(pictures, folder / "figures")
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _save_figures(pictures: Sequence[figures.Picture], folder: Path) -> None:
    drawn = {picture.name: picture for picture in pictures}
    for name in figures.NAMES:
        for kind in ("png", "pdf"):
            if name in drawn:
                with replacing(folder / f"{name}.{kind}") as file:
                    file.write(getattr(drawn[name], kind))
            else:  # an earlier report's, which would pass for this one's
                (folder / f"{name}.{kind}").unlink(missing_ok=True)
