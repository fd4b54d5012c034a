# A grid searches nothing: `-m` gives its values on the command line.
metric: null # val/...; null is val/loss, or val/arss when the trials train different kinds of model
direction: null # minimize or maximize; null is the metric's usual one
parallel: null # trials at a time under hydra/launcher=local or slurm; null is all of them

space: {} # settings to search: a list of choices, or {low, high} with an optional log or step
trials: 12 # of a search; raise it and repeat the command to go on
random_trials: 4 # drawn at random before the sampler uses any result
seed: 0 # of the sampler
