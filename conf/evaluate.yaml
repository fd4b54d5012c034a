defaults:
  - common
  - _self_
  - grammar: detector
  - trainer: default
  - logger: offline
  - override hydra/job_logging: none

checkpoint: null # a run's checkpoint folder; null is the shipped model
pairs: null # a file of pairs, or `builtin` for the shipped test set; null is the checkpoint's own
