# @package _global_
# For two cores, with no stage over an hour.
scale:
  name: cpu
  ae_epochs: 6
  svae_epochs: 3
  gpt2: openai-community/gpt2-medium
  gpt2_steps: 1800
  gpt2_window: null
  mined_gpt2: openai-community/gpt2
  detector_examples: 64000
data: {sentences: 80000}
pairs:
  validation: 100
  test: {count: 1000, max_uses: 1, encoded: 7500, group_size: 4}
  train: {count: 100000, max_uses: 16, encoded: 24000, group_size: 8}
vectors: {epochs: 2, buckets: 100000}
triplets: {count: 5000, min_count: 2000}
mining: {middles: 26000}
