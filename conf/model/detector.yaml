kind: detector
base: FacebookAI/roberta-base
lr: 7e-4
batch_size: 32
epochs: 1
steps: null
examples: ${scale.detector_examples}
adapter_rank: 24
adapted_layers: 8 # counted from the top
false_alarm_rate: 0.035 # on clean validation sentences; this fixes the threshold
