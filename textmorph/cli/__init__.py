"""The `textmorph` command. Nothing imports torch until the arguments have been checked."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from textmorph.cli.arguments import HYDRA_COMMANDS, parse
from textmorph.errors import TextmorphError


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Collecting among the million objects that the libraries create would take over a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        return _run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (TextmorphError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _run(arguments: list[str]) -> int:
    if arguments and arguments[0] in HYDRA_COMMANDS:
        from textmorph.experiment.main import evaluate_main, train_main

        sys.argv[1:] = arguments[1:]
        (train_main if arguments[0] == "train" else evaluate_main)()
        return 0
    options = parse(arguments)
    if options.command == "score":
        from textmorph.cli.score import score

        score(options)
    elif options.command == "runs":
        from textmorph.reporting.comparison import print_comparison

        print_comparison(options.folder)
    elif options.command == "report":
        from textmorph.reporting.report import write_report

        print(write_report(options.runs, options.output))
    elif options.command == "demo":
        from textmorph.demo import serve

        serve(options.checkpoint, options.device, options.port)
    else:
        from textmorph.cli.write import write

        return write(options)
    return 0
