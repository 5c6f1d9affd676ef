# Points by which the validation error must fall, with an hour of validation speech, for the result to
# replace the starting model. Luck shrinks with the root of the data, so four hours need half as many.
least_gain: 1.0
