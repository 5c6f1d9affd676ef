defaults:
  - parts@_here_: [data, validation, loop, lessons]
  - _self_

embedder_share: 0.1  # the embedder's share of the learning rate
loop:
  steps: 300
  rate: 0.0002
lessons:
  recordings: 2
  longest: 120.0
