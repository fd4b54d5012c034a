# @package _global_
# The grammar checker.
defaults:
  - override /model: detector

name: detector
