# @package _global_
# Exp.1 at half the learning rate.
defaults:
  - override /model: gpt2

name: exp2
model:
  lr: 1e-5
