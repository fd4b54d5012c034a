# @package _global_
# Summed fastText vectors and a GRU decoder.
defaults:
  - override /model: ae

name: ae
