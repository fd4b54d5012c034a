kind: detector
path: null # a checkpoint of experiment=detector; null is the shipped one
