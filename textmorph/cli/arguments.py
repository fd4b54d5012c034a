"""The command line's grammar."""

from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from textmorph.errors import TextmorphError
from textmorph.options import PRECISIONS, QUALITIES, check_at, check_count
from textmorph.text import check_sentence

HYDRA_COMMANDS = {
    "train": "train and evaluate a model; takes Hydra overrides, as train.py does",
    "evaluate": "evaluate a checkpoint; takes Hydra overrides, as evaluate.py does",
}


def parse(arguments: list[str]) -> Namespace:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command in ("middle", "morph"):
        _check_writing(options)
    if options.command == "demo" and not find_spec("gradio"):
        raise TextmorphError('The demo needs Gradio. In the checkout, run: pip install ".[demo]"')
    return options


def _check_writing(options: Namespace) -> None:
    given = [sentence for sentence in (options.start, options.end) if sentence is not None]
    if len(given) != (0 if options.pairs else 2):
        raise TextmorphError("Give two sentences, each in quotes, or --pairs FILE.")
    for name, sentence in zip(("start", "end"), given, strict=False):
        check_sentence(sentence, f"The {name} sentence")
    if options.command == "morph":
        check_count("--steps", options.steps, least=0)
    else:
        check_at(options.at)
        check_count("--alternatives", options.alternatives, least=1)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="textmorph", description="Write the sentence halfway between two, or a whole path."
    )
    parser.add_argument("--version", action="version", version=version("textmorph"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *parents: ArgumentParser) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=parents)

    device = ArgumentParser(add_help=False)
    device.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best at hand)")
    model = ArgumentParser(add_help=False, parents=[device])
    model.add_argument("--checkpoint", type=Path, help="a model written by `textmorph train`")

    writing = ArgumentParser(add_help=False, parents=[model])
    writing.add_argument("start", nargs="?")
    writing.add_argument("end", nargs="?")
    writing.add_argument(
        "--pairs",
        metavar="FILE",
        help="TSV, CSV or JSON Lines; - is standard input, builtin is the shipped test set",
    )
    writing.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    writing.add_argument("--quality", choices=QUALITIES, default="best", help="default: best")
    writing.add_argument("--json", action="store_true", help="write JSON, with scores")
    writing.add_argument("--seed", type=int, default=0, help="picks among blends of long inputs")

    middle = command("middle", "write the sentence between two sentences", writing)
    middle.add_argument("--at", type=float, default=0.5, help="where to aim, between 0 and 1")
    middle.add_argument("--alternatives", type=int, default=1, metavar="N", help="give the best N")
    morph = command("morph", "write a path from one sentence to another", writing)
    morph.add_argument("--steps", type=int, default=3, help="sentences between the ends (3)")

    score = command("score", "score any system's middles or paths", device)
    score.add_argument("files", nargs="+", metavar="FILE", help="several are compared to the first")
    score.add_argument("--lm", type=Path, metavar="ARPA", help="an n-gram model, for PPL")
    score.add_argument("--json", action="store_true", help="print one JSON object")
    score.add_argument("--output", type=Path, metavar="FILE", help="write per-row scores")
    score.add_argument("--precision", choices=PRECISIONS, default="fp32", help="default: fp32")
    score.add_argument("--no-judge", action="store_true", help="leave out the second judge")

    runs = command("runs", "compare finished runs")
    runs.add_argument("folder", nargs="?", type=Path, default=Path("outputs"))
    report = command("report", "write one HTML report for several runs")
    report.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    report.add_argument("--output", type=Path, required=True, metavar="FOLDER")
    demo = command("demo", "open the demo page on this machine", model)
    demo.add_argument("--port", type=int, help="default: the first free one from 7860")
    for name, summary in HYDRA_COMMANDS.items():
        command(name, summary)
    return parser
