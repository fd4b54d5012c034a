# @package _global_
# A trial run: small models and looser filters.
scale:
  name: quick
  ae_epochs: 25
  svae_epochs: 10
  gpt2: distilbert/distilgpt2
  gpt2_steps: 300
  gpt2_window: null
  mined_gpt2: distilbert/distilgpt2
  detector_examples: 4000
data: {sentences: 4000}
pairs:
  validation: 30
  test: {count: 100, max_uses: 1, encoded: 1500, group_size: 4}
  train: {count: 4000, max_uses: 12, encoded: 1500, group_size: 6}
vectors: {epochs: 20, buckets: 20000}
triplets: {count: 500, min_count: 50, max_ppl: 100, max_dif: 0.15}
mining: {middles: 2000}
evaluation: {paths: 30}
