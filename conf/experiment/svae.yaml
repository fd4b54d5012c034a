# @package _global_
# The sentence VAE baseline.
defaults:
  - override /model: svae

name: svae
