defaults:
  - parts@_here_: [data, validation, plda]
