defaults:
  - parts@_here_: [data, validation, loop]
  - _self_

scratch: false  # true starts from random weights
fine_tuning: 0.05  # share of the learning rate when starting from trained weights
width: 256  # of a new network; 1024 is the full size
batch: 128  # crops in each process
rooms: null  # folder of impulse responses, used beside synthetic ones
noise: null  # folder of noise and music
loop:
  steps: 2000
  rate: 0.003
  warm_up: 0.02
  weight_decay: 0.1
