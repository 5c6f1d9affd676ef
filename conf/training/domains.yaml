words: 256  # size of the codebook
starts: 10  # random starts of the topic model, of which the best is kept
recordings: 20  # of each domain, to which its model is adapted; 0 only finds the domains
unlabelled_gmms: false  # adapt segmentation=gmm also without references, which can do harm
fewest_recordings: 5  # a domain with fewer uses the pooled model
minutes: 3.0  # from the start of each of those recordings
relevance: 16.0  # tau, the frames that a Gaussian counts for in MAP adaptation
