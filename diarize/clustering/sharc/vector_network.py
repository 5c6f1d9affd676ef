"""SHARC's graphs and network as published: the nodes hold the x-vectors themselves."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.utils import scatter

from diarize.acoustics.plda import Plda
from diarize.clustering.graph import edge_products, nearest_neighbours
from diarize.clustering.sharc.hierarchy import Level
from diarize.errors import ModelError
from diarize.stages import Voices

_EDGES_AT_ONCE = 1 << 14
_PCA_DIMENSION = 30
_TEMPERATURE = 10.0  # without it, most sigmoids of a log-likelihood ratio round to 1


class VectorNetwork(nn.Module):
    """One GraphSAGE layer and a classifier of edges. It compares by PLDA, or else by cosine."""

    kind = "sharc-vectors"

    def __init__(self, embedder: str, dimension: int, width: int, plda_dimension: int) -> None:
        super().__init__()
        self.details: dict[str, Any] = {
            "embedder": embedder,
            "dimension": dimension,
            "width": width,
            "plda_dimension": plda_dimension,
        }
        # The PLDA is kept with the weights, which are tied to the similarity that they learnt on.
        self.plda = nn.ParameterDict(
            {
                name: nn.Parameter(torch.zeros(shape), requires_grad=False)
                for name, shape in Plda.shapes(dimension, plda_dimension).items()
                if plda_dimension
            }
        )
        self.sage = nn.Linear(4 * dimension, width)
        self.ends = nn.Linear(width, width)
        half = width // 2
        self.classify = nn.Sequential(
            nn.PReLU(half), nn.Linear(half, half), nn.PReLU(half), nn.Linear(half, 2)
        )

    def graphs(self, voices: Voices, vectors: Tensor, k: int) -> Callable[[Level], Data]:
        if voices.embedder != (embedder := self.details["embedder"]):
            raise ModelError(
                f"this SHARC was trained on the embedder {embedder}, not {voices.embedder}; "
                "use that one or train again"
            )
        scored, phi = vectors.detach(), None
        if self.plda:
            plda = Plda(embedder, **{name: part.cpu().numpy() for name, part in self.plda.items()})
            scored, phi = vectors.new_tensor(plda.project(voices.vectors)), self.plda["phi"]
        features = vectors * vectors.shape[1] ** 0.5  # of unit variance

        def graph(level: Level) -> Data:
            identities = scored[level.peaks]
            edges, similarity = (
                by_cosine(identities, k) if phi is None else by_plda(identities, phi, k)
            )
            means = scatter(features, level.nodes, dim_size=len(level), reduce="mean")
            return Data(
                x=torch.cat([features[level.peaks], means], 1),
                edge_index=edges,
                similarity=similarity,
                bulk=vectors.new_zeros(len(level)),
            )

        return graph

    def forward(self, graph: Data) -> Tensor:
        """The logit of "same speaker" for each edge."""
        edges = graph.edge_index
        totals = scatter(graph.similarity, edges[1], dim_size=graph.num_nodes).clamp(min=1e-12)
        heard = (graph.similarity / totals[edges[1]])[:, None] * graph.x.index_select(0, edges[0])
        around = scatter(heard, edges[1], dim_size=graph.num_nodes)
        as_neighbour, as_owner = self.ends(self.sage(torch.cat([graph.x, around], 1)).relu()).chunk(
            2, 1
        )
        scores = [
            self.classify(as_neighbour.index_select(0, neighbour) + as_owner.index_select(0, owner))
            for neighbour, owner in edges.split(_EDGES_AT_ONCE, dim=1)
        ]
        return torch.cat(scores).diff()[:, 0]


def by_cosine(vectors: Tensor, k: int) -> tuple[Tensor, Tensor]:
    edges = nearest_neighbours(vectors, vectors, k - 1)
    return edges, (1 + edge_products(vectors, vectors, edges)) / 2


def by_plda(vectors: Tensor, phi: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Score in the directions in which this level's nodes differ most, as Kaldi does."""
    size = min(_PCA_DIMENSION, len(vectors) - 1, len(phi))
    centred = vectors - vectors.mean(0)
    principal = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -size:]
    phi, rotation = torch.linalg.eigh(principal.T * phi @ principal)
    phi = phi.clamp(min=0)
    spread = (1 + phi).sqrt()
    points = normalize(vectors @ principal @ rotation / spread) * spread * size**0.5
    queries, keys = likelihood_ratio_factors(points, phi)
    edges = nearest_neighbours(queries, keys, k - 1)
    similarity = (edge_products(queries, keys, edges) / _TEMPERATURE).sigmoid()
    return edges, similarity / similarity.max().clamp(min=1e-12)


def likelihood_ratio_factors(points: Tensor, phi: Tensor) -> tuple[Tensor, Tensor]:
    """Queries and keys whose product is the log-likelihood ratio of one speaker against two."""
    constant = (phi.log1p() - (2 * phi).log1p() / 2).sum()
    own = constant / 2 - points.square() @ (phi**2 / (2 * (1 + phi) * (1 + 2 * phi)))[:, None]
    ones = torch.ones_like(own)
    return torch.cat([points * phi / (1 + 2 * phi), own, ones], 1), torch.cat(
        [points, ones, own], 1
    )
