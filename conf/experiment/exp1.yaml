# @package _global_
# GPT-2 on the autoencoder's filtered triplets.
defaults:
  - override /model: gpt2

name: exp1
model:
  lr: 2e-5
