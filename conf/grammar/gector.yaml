kind: gector
path: null # a folder or hub id in the port's layout, or an official .th file
keep_bias: 0.3
min_error_probability: 0.6
encoder: null # for a .th file: its base model, such as FacebookAI/roberta-base
labels: null # for a .th file: its labels.txt
