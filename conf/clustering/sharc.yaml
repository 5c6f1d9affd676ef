_target_: diarize.clustering.sharc.on_relations
weights: null  # from a model folder; null takes the bundled ones
k: 7  # size of a neighbourhood, the node included
threshold: 0.5  # p_tau, the probability above which nodes merge; higher finds more speakers
# With a resegmentation, the threshold's odds are multiplied by these:
draft_caution: 11.5  # for a draft, which the resegmentation tidies; 0.5 becomes 0.92
final_caution: 4.0  # for later merges; 0.5 becomes 0.8, or less with under 2 minutes of speech
pace: 0.3  # largest share of a level's nodes that may link
