"""Appearances to people: calibrate, join each voice to its neighbours, find communities, merge."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from diarize.arrays import Integers, Labels, renumber
from diarize.clustering.graph import Graph
from diarize.clustering.infomap import infomap
from diarize.errors import require
from diarize.linking.appearances import Appearances
from diarize.linking.calibration import Calibration
from diarize.linking.groups import Groups, margins, merge
from diarize.linking.neighbours import neighbours


@dataclass(frozen=True)
class Linker:
    """Merges along the graph's edges: first within its communities, if given a method for them."""

    k: int
    strictness: float
    caution: float
    communities: Callable[[csr_array], Labels] | None = None

    def __post_init__(self) -> None:
        require(1 <= self.k <= 1000, "linking.k must be from 1 to 1000")
        require(self.strictness > 0, "linking.strictness must be above 0")
        require(self.caution >= 0, "linking.caution cannot be negative")

    def __call__(
        self, appearances: Appearances, known: Integers | None = None, named: Collection[int] = ()
    ) -> Labels:
        """The person of each appearance. Those whose `known` speaker is -1 may join the others."""
        known = np.full(len(appearances), -1) if known is None else known
        calibration = Calibration.of(appearances, self.strictness)
        groups = Groups.of(appearances, known, calibration)
        groups.cautions[np.isin(known, list(named))] = self.caution
        changed = np.flatnonzero(known < 0)
        communities = self.communities
        # Someone who is heard often fills their own neighbourhoods, so merged groups look again.
        while len(changed):
            nodes, sizes = np.flatnonzero(np.bincount(groups.owners)), groups.sizes.copy()
            vectors = groups.sums[nodes]
            vectors /= np.sqrt(np.vecdot(vectors, vectors)).clip(min=1e-12)[:, None]
            edges = neighbours(vectors, np.searchsorted(nodes, changed), self.k)
            if communities:
                near = edges[:, margins(groups, nodes[edges], calibration.bar) > 0]
                graph = Graph.of(torch.from_numpy(vectors), torch.from_numpy(near))
                labels = communities(graph.affinities(weighted=True))
                inner = near[:, labels[near[0]] == labels[near[1]]]
                merge(groups, nodes[inner], calibration.bar, slack=np.inf)
                communities = None
            merge(groups, nodes[edges], calibration.bar)
            changed = np.unique(groups.owners[groups.sizes != sizes])
        return renumber(groups.owners)


def by_infomap(weight: float, **settings: Any) -> Linker:
    require(weight > 0, "linking.weight must be above 0")
    return Linker(**settings, communities=partial(infomap, weight=weight))


def by_mcl(inflation: float, **settings: Any) -> Linker:
    from diarize.clustering.mcl import mcl  # whose scikit-learn takes half a second to load

    require(1 < inflation <= 20, "linking.inflation must be above 1 and at most 20")
    return Linker(**settings, communities=partial(mcl, inflation=inflation))
