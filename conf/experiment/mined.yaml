# @package _global_
# A GPT-2 adapter on triplets of real sentences: the shipped morpher.
defaults:
  - override /model: mined

name: mined
