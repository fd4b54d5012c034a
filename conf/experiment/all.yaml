# @package _global_
# The paper's four models, one job each.
defaults:
  - override /model: ae

name: all
