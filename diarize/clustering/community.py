"""What the community methods share (Shum, Campbell and Reynolds): a graph in, and a count out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from diarize.arrays import Floats, Labels, renumber
from diarize.clustering.ahc import agglomerate
from diarize.clustering.graph import Graph
from diarize.errors import require
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices


@dataclass(frozen=True)
class CommunityClusterer(ABC):
    k: int
    reach: float
    weighted: bool

    def __post_init__(self) -> None:
        require(1 <= self.k <= 1000, "clustering.k must be from 1 to 1000")
        require(self.reach > 0, "clustering.reach must be above 0")

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        graph = Graph.nearest(torch.as_tensor(voices.vectors), self.k)
        near = 1 - graph.similarities <= self.reach * voices.scale
        # A piece that is like no other is noise more often than a speaker, so it keeps one edge.
        near.view(graph.size, -1)[:, 0] = True
        labels = self.communities(graph.keep(near).affinities(self.weighted), count)
        return meet_count(voices.vectors, labels, count)

    @abstractmethod
    def communities(self, affinities: csr_array, count: SpeakerCount) -> Labels:
        """Partition a graph. The count is only a hint."""


def meet_count(vectors: Floats, labels: Labels, count: SpeakerCount) -> Labels:
    """Split the most scattered communities, or merge the nearest, until `count` allows them."""
    labels = labels.copy()
    while (found := labels.max() + 1) < min(count.fewest, len(labels)):
        sizes, sums = np.bincount(labels), membership(labels) @ vectors
        scatter = np.where(sizes > 1, sizes - np.linalg.norm(sums, axis=1), -np.inf)
        members = np.flatnonzero(labels == scatter.argmax())
        labels[members[agglomerate(vectors[members], 0, SpeakerCount(2, 2)) == 1]] = found
    while (found := labels.max() + 1) > count.most:
        sizes = np.bincount(labels)
        means = membership(labels) @ vectors / sizes[:, None]
        # Ward's rule, so that a few stray pieces are not kept at the price of two real speakers.
        lengths = np.square(means).sum(1)
        costs = (lengths + lengths[:, None] - 2 * means @ means.T) / (
            1 / sizes + 1 / sizes[:, None]
        )
        np.fill_diagonal(costs, np.inf)
        one, other = divmod(costs.argmin(), found)
        labels = renumber(np.where(labels == one, other, labels))
    return labels


def membership(labels: Labels) -> csr_array:
    """(groups, items), with a one where the item is in the group."""
    return csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
