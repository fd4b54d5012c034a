# The defaults of timbmg/Sentence-VAE, which the paper uses.
kind: svae
lr: 0.001
batch_size: 32
epochs: ${scale.svae_epochs}
steps: null # overrides epochs
embedding_size: 300
hidden_size: 256
latent_size: 16
layers: 1
dropout: 0.5
word_dropout: 0.0
min_count: 2
kl_steepness: 0.0025 # the KL weight is a logistic function of the step
kl_midpoint: 2500
