defaults:
  - _self_
  - segmentation: powerset
  - embedding: auto
  - clustering: sharc
  - resegmentation: vbx
  - training: null
  - linking: null
  - preset: default

device: auto  # cpu, cuda or cuda:N; auto takes a GPU if there is one
precision: auto  # bfloat16 where the hardware has it, else int8 for the embedder; or int8, float32

cutting:
  _target_: diarize.cutting.Cutter
  piece: 1.5  # seconds of a turn that get one label
  excerpt: 2.0  # seconds of the turn, around a piece, from which its vector is taken
  shortest_excerpt: 1.5  # a shorter turn borrows from its local speaker's other turns

review:
  _target_: diarize.review.reviewer.Review
  relabel: true  # false only rates the labels, which gives each turn its confidence

assembly:
  _target_: diarize.assembly.Assembler
  shortest_pause: 0.75  # seconds; a shorter pause of one speaker is part of their turn
