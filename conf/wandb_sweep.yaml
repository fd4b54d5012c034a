# W&B's own sweep: `wandb sweep conf/wandb_sweep.yaml`, then the `wandb agent` line that it prints.
program: train.py
project: textmorph
method: bayes
run_cap: 12
metric: {name: val/args, goal: maximize} # the loss would favour a collapse
parameters:
  model.lr: {distribution: log_uniform_values, min: 1.0e-5, max: 1.0e-2}
  model.latent_size: {values: [16, 32, 64]}
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - experiment=svae
  - logger=online
  - evaluation.test=false
  - ${args_no_hyphens}
