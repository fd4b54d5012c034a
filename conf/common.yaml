# Settings that train.yaml and evaluate.yaml share.
cache_dir: cache # finished stages; the nodes of a job and the trials of a sweep share it
output_dir: outputs # one folder a run, and W&B's files

scoring:
  encoder: {name: FacebookAI/roberta-large, layer: 17, baseline: 0.83122575}
  judge: {name: google-bert/bert-base-uncased, layer: 9, baseline: 0.35219112} # null leaves it out
  precision: fp32 # of reported figures: fp32, bf16 or auto
  search_precision: auto # of data stages and of validation during training
  lm: null # your own ARPA file, in place of the one estimated from the corpus

evaluation:
  test: true # false stops after validation, as a sweep should
  paths: 200 # how many test pairs are also morphed, for Table 7
  qualities: [fast, best] # the rows that a model trained by experiment=mined gets

hydra:
  run: {dir: .}
  output_subdir: null
  job: {chdir: false}
