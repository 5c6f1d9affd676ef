"""SHARC: supervised hierarchical graph clustering (Singh, Kaul and Ganapathy, 2023)."""

import warnings

with warnings.catch_warnings():
    # Importing torch-geometric warns of its own use of `torch.jit.script`, which no user can mend.
    warnings.filterwarnings("ignore", ".*torch.jit.script")
    from diarize.clustering.sharc.clusterer import Sharc, on_relations, on_vectors

__all__ = ["Sharc", "on_relations", "on_vectors"]
