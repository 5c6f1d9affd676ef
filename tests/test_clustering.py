from dataclasses import replace

import numpy as np
import pytest
import torch
from material import synthetic_voices
from scipy.stats import multivariate_normal
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from torch_geometric.data import Data

from diarize.clustering import graph as graphs
from diarize.clustering.sharc import Sharc, relations
from diarize.clustering.sharc.hierarchy import Level, density, link
from diarize.clustering.sharc.vector_network import (
    VectorNetwork,
    by_cosine,
    likelihood_ratio_factors,
)
from diarize.config import Config
from diarize.hardware import choose_hardware
from diarize.speaker_count import SpeakerCount

CPU = choose_hardware("cpu", "float32")


def build(method):
    return Config.compose({"clustering": method}).build("clustering", hardware=CPU)


@pytest.fixture(scope="module", params=["sharc", "ahc", "spectral"])
def clusterer(request):
    return build(request.param)


@pytest.mark.parametrize("speakers", [1, 2, 5])
def test_clear_speakers_are_found(clusterer, speakers):
    voices, truth = synthetic_voices(speakers, speakers)
    assert adjusted_rand_score(truth, clusterer(voices, SpeakerCount())) == 1


@pytest.mark.parametrize(
    ("fewest", "most", "expected"), [(1, 1, 1), (2, 2, 2), (1, 3, 3), (2, 9, 4), (7, 7, 7)]
)
def test_counts_are_kept(clusterer, fewest, most, expected):
    labels = clusterer(synthetic_voices(0)[0], SpeakerCount(fewest, most))
    if clusterer.name != "spectral" or fewest == most:  # its largest gap may lie anywhere in bounds
        assert labels.max() + 1 == expected
    assert fewest <= len(set(labels)) == labels.max() + 1 <= most


@pytest.mark.parametrize("method", ["sharc", "ahc"])
def test_identical_vectors_are_one_speaker_unless_more_are_demanded(method):
    voices, _ = synthetic_voices(0, turns=6)
    voices = replace(voices, vectors=voices.vectors[[0] * len(voices)])
    assert set(build(method)(voices, SpeakerCount())) == {0}
    assert set(build(method)(voices, SpeakerCount(3, 3))) == {0, 1, 2}


@pytest.mark.parametrize(
    "embedder",
    [{"dimension": 64}, {"dimension": 512}, {"offset": 1.2}, {"noise": 0.5}, {"noise": 1.2}],
)
def test_the_bundled_sharc_needs_no_particular_embedder(embedder):
    voices, truth = synthetic_voices(1, **embedder)
    assert adjusted_rand_score(truth, build("sharc")(voices, SpeakerCount())) > 0.98


def test_sharc_sees_relations_only():
    voices, _ = synthetic_voices(2, noise=2)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((192, 192)))[0]
    rotated = replace(voices, vectors=(voices.vectors @ rotation).astype(np.float32))
    network, first = build("sharc").network, Level.first(len(voices), CPU.device)
    with torch.no_grad():
        one, other = (
            network(network.graphs(v, torch.tensor(v.vectors), 7)(first)) for v in (voices, rotated)
        )
    torch.testing.assert_close(one, other, atol=1e-2, rtol=0)


def test_ahc_agrees_with_scikit_learn():
    voices, _ = synthetic_voices(3, noise=1.5, dimension=16)
    ahc = replace(build("ahc"), threshold=1.1)
    theirs = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1.1 * voices.scale
    )
    assert adjusted_rand_score(theirs.fit_predict(voices.vectors), ahc(voices, SpeakerCount())) == 1


def test_neighbours_in_blocks_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(graphs, "_BLOCK", 1000)
    vectors = torch.tensor(synthetic_voices(4)[0].vectors)
    edges = graphs.nearest_neighbours(vectors, vectors, 5)
    distances, expected = NearestNeighbors(n_neighbors=5, metric="cosine").fit(vectors).kneighbors()
    assert edges[0].view(-1, 5).tolist() == expected.tolist()
    np.testing.assert_allclose(
        1 - graphs.edge_products(vectors, vectors, edges), distances.ravel(), atol=1e-5
    )


def five_points(neighbours):
    angles = torch.tensor([0.0, 10, 30, 90, 100]).deg2rad()
    speakers = torch.tensor([0, 0, 0, 1, 1])
    edges, similarity = by_cosine(torch.stack([angles.cos(), angles.sin()], 1), neighbours + 1)
    graph = Data(edge_index=edges, similarity=similarity, bulk=torch.zeros(5), num_nodes=5)
    return graph, (speakers[edges[0]] == speakers[edges[1]]).float()


def merged(links):
    level = Level.first(5, CPU.device).merge(links.parents(links.above(links.threshold)))
    return level.nodes.tolist(), level.peaks.tolist()


def test_densities_and_merges_worked_by_hand():
    graph, same = five_points(2)
    assert density(graph, same).tolist() == pytest.approx(
        [0.962708, 0.981125, 0.951430, 0.121202, 0.160697], abs=1e-6
    )
    assert merged(link(graph, same, same * graph.similarity, 0)) == ([0, 0, 0, 1, 1], [1, 4])
    graph, same = five_points(4)
    assert density(graph, same).tolist() == pytest.approx(
        [0.253060, 0.218857, 0.120462, -0.211105, -0.147946], abs=1e-6
    )
    assert merged(link(graph, same, graph.similarity, 0)) == ([0] * 5, [0])


def test_a_threshold_of_zero_does_not_collapse_a_complete_graph():
    graph, same = five_points(4)
    network = VectorNetwork("any", 2, 4, 0)
    network.forward = lambda _: 6 * same - 3
    assert merged(Sharc(network, CPU, k=60, threshold=0, pace=1).links(graph))[0] == [0, 0, 0, 1, 1]


def test_plda_scores_are_the_ratio_of_two_gaussians():
    phi, points = np.array([3.0, 0.5]), np.array([[1.0, -2], [0.5, 1]])
    total, between = np.diag(1 + phi), np.diag(phi)
    together = multivariate_normal(cov=np.block([[total, between], [between, total]])).logpdf(
        points.ravel()
    )
    apart = multivariate_normal(cov=total).logpdf(points).sum()
    queries, keys = likelihood_ratio_factors(torch.tensor(points), torch.tensor(phi))
    assert float(queries[0] @ keys[1]) == pytest.approx(together - apart)


def test_a_draft_is_finer_than_the_result_but_never_large(diarizer, monkeypatch):

    voices, truth = synthetic_voices(0, turns=60)
    doubting = replace(diarizer.pipeline.clustering, draft_caution=1e12)
    assert doubting.draft(voices, SpeakerCount()).max() + 1 > 100
    monkeypatch.setattr("diarize.clustering.sharc.clusterer._LARGEST_DRAFT", 20)
    draft = doubting.draft(voices, SpeakerCount(1, 2))
    assert draft.max() + 1 == 20
    assert replace(doubting, final_caution=1e12).draft(voices, SpeakerCount()).max() + 1 == 20
    assert adjusted_rand_score(truth, doubting.finish(voices, draft, SpeakerCount())) == 1


def test_speakers_are_found_whole_when_neighbours_are_searched_in_parts(diarizer, monkeypatch):

    monkeypatch.setattr(relations, "_MOST_COMPARED", 50)
    voices, truth = synthetic_voices(0, turns=80)
    assert adjusted_rand_score(truth, diarizer.pipeline.clustering(voices, SpeakerCount())) == 1


@pytest.mark.parametrize(("turns", "is_cautious"), [(6, False), (80, True)])
def test_final_caution_grows_with_the_speech(diarizer, turns, is_cautious):
    voices, _ = synthetic_voices(0, turns=turns)
    sharc = replace(diarizer.pipeline.clustering, final_caution=1e4)
    found = sharc.finish(voices, np.arange(len(voices)), SpeakerCount()).max() + 1
    assert (found > len(voices) / 2) == is_cautious
