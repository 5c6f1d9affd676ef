cache: null  # folder for vectors and decoded audio; null takes diarize in the user's cache folder
given_speech: false  # take speech regions from the labels, as `diarize run --speech` would
shared_names: false  # true if a name is one person in all recordings; for the embedder and a PLDA
