# Table 2.
kind: ae
lr: 0.001
batch_size: 128
epochs: ${scale.ae_epochs}
steps: null # overrides epochs
embedding_size: 300
hidden_size: 300
layers: 1
dropout: 0.4
min_count: 2 # rarer words become unknown
