# @package _global_
# The paper's sizes. It needs a GPU.
scale:
  name: paper
  ae_epochs: 20
  svae_epochs: 10
  gpt2: openai-community/gpt2-medium
  gpt2_steps: 1800
  gpt2_window: 1024
  mined_gpt2: openai-community/gpt2-medium
  detector_examples: 800000
data: {sentences: 80000} # for the autoencoder and the SVAE, split 80/10/10
pairs:
  validation: 1000
  # count: pairs wanted; max_uses: pairs that one sentence may be in;
  # encoded: sentences encoded in the search; group_size: neighbours scored against each other
  test: {count: 110000, max_uses: 12, encoded: 90000, group_size: 8}
  train: {count: 1000000, max_uses: 32, encoded: 600000, group_size: 8}
vectors: {epochs: 5, buckets: 2000000}
triplets: {count: 5000, min_count: 2000}
mining: {middles: 400000}
evaluation: {paths: 10000}
