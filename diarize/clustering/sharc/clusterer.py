"""SHARC as a stage of the pipeline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from diarize.arrays import Labels, renumber, unit
from diarize.clustering.sharc.hierarchy import Level, Links, climb, link
from diarize.clustering.sharc.relation_network import RelationNetwork
from diarize.clustering.sharc.vector_network import VectorNetwork
from diarize.errors import require
from diarize.hardware import Hardware
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices
from diarize.weights import SHARC
from diarize.weights.storage import pack_weights, read_weights

Network = RelationNetwork | VectorNetwork

_LARGEST_DRAFT = 256  # clusters
_FULL_CAUTION = 120.0  # seconds of speech


@dataclass
class Sharc:
    network: Network
    hardware: Hardware
    k: int
    threshold: float
    pace: float

    def __post_init__(self) -> None:
        require(2 <= self.k <= 1000, "clustering.k must be from 2 to 1000")
        require(0 <= self.threshold <= 1, "clustering.threshold must be from 0 to 1")
        require(0 < self.pace <= 1, "clustering.pace must be above 0 and at most 1")
        self.name = self.network.kind
        self.network.to(self.hardware.device)

    def pack(self) -> bytes:
        return pack_weights(self.network.kind, self.network.state_dict(), **self.network.details)

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        return self._merge(voices, np.arange(len(voices)), count)

    @torch.inference_mode()
    def _merge(self, voices: Voices, labels: Labels, count: SpeakerCount) -> Labels:
        vectors = torch.as_tensor(voices.vectors, dtype=torch.float32, device=self.hardware.device)
        start = Level.of(labels, vectors.device)
        with self.hardware.repeatable():
            graph_of = self.network.graphs(voices, vectors, self.k)
            top = climb(start, lambda level: self.links(graph_of(level)), self.pace, count)
        return top.nodes.cpu().numpy()

    def links(self, graph: Data) -> Links:
        same = self.network(graph).sigmoid()
        # At p_tau = 0 only a graph's sparsity keeps speakers apart, and a complete graph has none.
        unguarded = self.threshold == 0 and graph.num_nodes <= self.k
        return link(graph, same, same, 0.5 if unguarded else self.threshold)


@dataclass
class DraftingSharc(Sharc):
    """Before a resegmentation, which dissolves a needless cluster but cannot undo a merge."""

    draft_caution: float
    final_caution: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            min(self.draft_caution, self.final_caution) >= 1,
            "the cautions of clustering must be at least 1",
        )

    def draft(self, voices: Voices, count: SpeakerCount) -> Labels:
        labels = self._stricter(self.draft_caution)(voices, SpeakerCount(count.fewest))
        # VBx weighs every piece against every cluster, and a long recording leaves thousands.
        most = max(count.fewest, _LARGEST_DRAFT)
        if labels.max() < most:
            return labels
        return _keep_largest(voices, self.finish(voices, labels, SpeakerCount(most)), most)

    def finish(self, voices: Voices, draft: Labels, count: SpeakerCount) -> Labels:
        # In a short clip few voices can be confused, and caution would only split one of them.
        share = min(1.0, float(voices.pieces.durations.sum()) / _FULL_CAUTION)
        return self._stricter(self.final_caution**share)._merge(voices, draft, count)

    def _stricter(self, caution: float) -> Sharc:
        """With `caution` times the threshold's odds."""
        raised = caution * self.threshold
        return replace(self, threshold=raised / (raised + 1 - self.threshold))


def _keep_largest(voices: Voices, labels: Labels, most: int) -> Labels:
    """Each piece of a smaller cluster goes to the nearest of the `most` largest."""
    kept = np.argsort(-np.bincount(labels, voices.pieces.durations), kind="stable")[:most]
    nearest = (voices.vectors @ unit(voices.centroids(labels)[kept]).T).argmax(1)
    return renumber(np.where(np.isin(labels, kept), labels, kept[nearest]))


def on_relations(
    weights: str | None, hardware: Hardware, network: Network | None = None, **settings: Any
) -> Sharc:
    return DraftingSharc(network or _read(RelationNetwork, weights or SHARC), hardware, **settings)


def on_vectors(
    weights: str | None, hardware: Hardware, network: Network | None = None, **settings: Any
) -> Sharc:
    require(
        bool(network or weights),
        "the published SHARC needs a --model; make one with `diarize train sharc preset=paper`",
    )
    return Sharc(network or _read(VectorNetwork, str(weights)), hardware, **settings)


def _read(architecture: type[Network], path: str | Path) -> Network:
    state, details = read_weights(path, architecture.kind)
    network = architecture(**details)
    network.load_state_dict(state)
    return network
