defaults:
  - common
  - _self_
  - data: sample
  - grammar: detector
  - trainer: default
  - logger: offline
  - model: ae
  - model@teacher: ae # the autoencoder that writes the triplets of exp1 and exp2
  - scale: quick
  - experiment: all
  - sweep: grid
  - override hydra/job_logging: none

name: ??? # set by the experiment
seed: 0 # of the model's weights, batches and dropout; data.seed is that of the data

data:
  seed: 0
  max_tokens: 60 # longer corpus sentences are skipped

vectors:
  path: null # pretrained fastText vectors (.bin or .vec), in place of training them
  dimension: 300

triplets: # the filters of section 5.2; the scale sets how many to keep, and the fewest to accept
  max_ppl: 30
  max_dif: 0.05
  min_gain: 0.0 # SME must exceed SE by this much

mining:
  encoder: {name: FacebookAI/roberta-base, layer: 10, baseline: 0.814463}
