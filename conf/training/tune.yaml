defaults:
  - parts@_here_: [data]
  - _self_

trials: 60  # sets of settings tried, the starting one first
seed: 0  # of the search
