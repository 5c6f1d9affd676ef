"""Agglomerative clustering with average linkage, the usual baseline."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from diarize.arrays import Floats, Labels, renumber
from diarize.errors import require
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices


@dataclass(frozen=True)
class Ahc:
    threshold: float
    name: str = "ahc"

    def __post_init__(self) -> None:
        require(self.threshold > 0, "clustering.threshold must be above 0")

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        return agglomerate(voices.vectors, self.threshold * voices.scale, count)


def agglomerate(vectors: Floats, distance: float, count: SpeakerCount) -> Labels:
    """Merge clusters while their mean cosine distance is at most `distance`."""
    size = len(vectors)
    tree = linkage(vectors, "average", "cosine")
    merges = size - count.clip(size - int((tree[:, 2] <= distance).sum()))
    # Cutting by height, as SciPy does, cannot meet a count when heights are equal.
    children, parents = tree[:merges, :2].astype(int).ravel(), size + np.arange(merges).repeat(2)
    forest = coo_array((np.ones(2 * merges), (children, parents)), shape=(2 * size, 2 * size))
    return renumber(connected_components(forest, directed=False)[1][:size])
