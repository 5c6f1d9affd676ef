"""Spectral clustering of a pruned cosine graph, with the count taken from the largest eigengap."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import eigh
from sklearn.cluster import KMeans

from diarize.arrays import Labels, renumber, unit
from diarize.clustering.graph import edge_products, nearest_neighbours
from diarize.errors import require
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices

_FEWEST_NEIGHBOURS = 5


@dataclass(frozen=True)
class Spectral:
    neighbours: float
    most_speakers: int
    name: str = "spectral"

    def __post_init__(self) -> None:
        require(0 < self.neighbours <= 1, "clustering.neighbours must be above 0 and at most 1")
        require(self.most_speakers >= 1, "clustering.most_speakers must be at least 1")

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        size, vectors = len(voices), torch.as_tensor(voices.vectors)
        edges = nearest_neighbours(
            vectors, vectors, max(_FEWEST_NEIGHBOURS, round(self.neighbours * size))
        )
        affinity = np.zeros((size, size), np.float32)
        affinity[tuple(edges)] = edge_products(vectors, vectors, edges).clamp(min=1e-3)
        affinity = (affinity + affinity.T) / 2
        most = min(count.clip(self.most_speakers), size - 1)
        values, axes = eigh(np.diag(affinity.sum(1)) - affinity, subset_by_index=(0, most))
        speakers = count.fewest + int(np.diff(values)[count.fewest - 1 :].argmax())
        return renumber(
            KMeans(speakers, n_init=4, random_state=0).fit_predict(unit(axes[:, :speakers]))
        )
