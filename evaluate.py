"""Evaluate a checkpoint: `python evaluate.py checkpoint=PATH`."""

from textmorph.experiment.main import evaluate_main

if __name__ == "__main__":
    evaluate_main()
