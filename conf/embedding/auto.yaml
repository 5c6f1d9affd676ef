_target_: diarize.embedding.ecapa.best_available  # names ecapa if it can be had, else compact
