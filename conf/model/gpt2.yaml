# Table 3.
kind: gpt2
base: ${scale.gpt2}
lr: 2e-5
batch_size: 1
epochs: null
steps: ${scale.gpt2_steps}
window: ${scale.gpt2_window} # tokens of packed triplets in an example; null is one triplet
dropout: 0.1
decay: false # true warms the rate up, then lowers it to zero
adapter_rank: null # null trains every weight
