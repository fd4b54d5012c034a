"""Train and evaluate models: `python train.py experiment=exp1 scale=cpu`."""

from textmorph.experiment.main import train_main

if __name__ == "__main__":
    train_main()
