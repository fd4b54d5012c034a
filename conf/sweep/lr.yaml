# The learning rate, for any model.
defaults: [grid, _self_]

parallel: 2 # trials that run together cannot learn from one another
space:
  model:
    lr: {low: 1e-5, high: 1e-2, log: true}
