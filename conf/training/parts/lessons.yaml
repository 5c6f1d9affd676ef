lessons:
  _target_: diarize.training.sharc.Lessons
  recordings: 4  # in a batch; each gives one graph a level
  shortest: 30.0  # seconds of speech taken from a recording, drawn on a log scale ...
  longest: 1200.0  # ... up to this
  as_published: false  # true lets the truth merge, drops overlap and balances the classes
