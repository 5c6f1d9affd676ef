defaults:
  - parts@_here_: [data, validation, loop, lessons, plda]
  - _self_

scratch: false  # true starts from random weights even with --model
fine_tuning: 0.1  # share of the learning rate when starting from trained weights
width: 2048  # of a new network
similarity: plda  # or cosine; the PLDA is fitted to the training data
loop:
  optimizer: sgd
  rate: 0.01
  weight_decay: 0.00001
lessons:
  recordings: 1
  shortest: 120.0
  longest: 600.0
  distortion: 0.0
  as_published: true
