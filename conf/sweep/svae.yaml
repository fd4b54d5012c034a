# The settings that decide whether the SVAE collapses. Its loss would favour a collapse.
defaults: [grid, _self_]

metric: val/args
parallel: 2
trials: 30
random_trials: 8
space:
  model:
    lr: {low: 3e-4, high: 3e-3, log: true}
    latent_size: [16, 32, 64]
    word_dropout: {low: 0.0, high: 0.6}
    kl_midpoint: {low: 500, high: 10000, log: true}
