defaults:
  - parts@_here_: [data, validation, loop, lessons]
  - _self_

scratch: false  # true starts from random weights
fine_tuning: 0.1  # share of the learning rate when starting from trained weights
width: 64  # of a new network
rounds: 2  # of message passing in a new network
lessons:
  distortion: 0.8  # share of recordings whose vectors are changed as another embedder might
