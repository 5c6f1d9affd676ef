# The settings as they stand in diarize.yaml and in its default groups.
