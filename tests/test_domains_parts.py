"""The known answers of finding domains and adapting to them."""

import numpy as np
import pytest
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics import adjusted_rand_score

from diarize.acoustics.plda import Plda
from diarize.acoustics.topics import fit_topics, infer_topics
from diarize.arrays import unit
from diarize.atlas import Placement
from diarize.domains.discovery import consistency, discover, divergence
from diarize.domains.plda import adapt_plda, count_voices, excess_covariance
from diarize.domains.tuning import best_steps
from diarize.errors import DataError


@pytest.fixture(scope="module")
def corpus():
    truth = np.arange(150) % 3
    counts = np.random.default_rng(0).multinomial(200, np.eye(3).repeat(10, 1)[truth] / 10)
    counts = counts.astype(np.float32)
    return counts, truth, fit_topics(counts, 3, starts=3)


def test_separate_vocabularies_are_separate_domains(corpus):
    counts, truth, topics = corpus
    posterior = infer_topics(counts, topics)
    assert adjusted_rand_score(truth, posterior.argmax(1)) == 1
    assert posterior.sum(1) == pytest.approx(1 + 200, rel=1e-4)
    assert (posterior.max(1) / posterior.sum(1)).min() > 0.99


def test_an_empty_document_is_evenly_mixed(corpus):
    assert infer_topics(np.zeros((1, 30), np.float32), corpus[2])[0] == pytest.approx([1 / 3] * 3)


def test_inference_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    topics, counts = random.gamma(1, 50, (3, 40)), random.poisson(3, (5, 40)).astype(float)
    peer = LatentDirichletAllocation(3, max_iter=1, max_doc_update_iter=500).fit(counts)
    peer.components_ = topics
    peer.exp_dirichlet_component_ = np.exp(digamma(topics) - digamma(topics.sum(1))[:, None])
    posterior = infer_topics(counts, topics)
    assert posterior / posterior.sum(1)[:, None] == pytest.approx(peer.transform(counts), abs=1e-3)


def test_divergence():
    even, uneven = np.array([0.5, 0.5]), np.array([0.9, 0.1])
    assert divergence(even, uneven, smoothing=0) == pytest.approx(0.510826, abs=1e-6)
    assert divergence(uneven, even, smoothing=0) == pytest.approx(0.368064, abs=1e-6)
    assert divergence(uneven, 60 * uneven) == pytest.approx(0)


def test_domains_of_one_recording_each_are_inconsistent():
    placements = [Placement(each, 60, 0) for each in np.eye(4)]
    assert consistency(placements * 100, 4) < 0.05 < 1 < consistency(placements, 4)


def test_only_excess_variance_is_added_to_a_plda():
    total = 2 * np.eye(2)
    assert np.eye(2) + excess_covariance(np.diag([4, 1]), total) / 2 == pytest.approx(
        np.diag([2, 1])
    )
    assert excess_covariance(total, total) == pytest.approx(np.zeros((2, 2)))


def test_much_labelled_data_make_a_plda_their_own():
    random, speakers = np.random.default_rng(0), np.arange(100_000) % 5000
    scatter = random.normal(size=(len(speakers), 4)) * [0.1, 0.3, 0.5, 0.2]
    vectors = unit(1 + random.normal(size=(5000, 4))[speakers] + scatter)
    origin = np.zeros(4)
    plda = Plda("", origin, np.eye(4), origin, origin, 5 * np.eye(4), np.ones(4))
    adapted = adapt_plda(plda, vectors, speakers)
    features = adapted.project(vectors).reshape(20, 5000, 4)
    assert features.mean((0, 1)) == pytest.approx(origin, abs=0.01)
    assert features.var(0, ddof=1).mean(0) == pytest.approx(np.ones(4), rel=0.05)
    assert features.mean(0).var(0) == pytest.approx(adapted.phi, rel=0.05)


def test_a_domain_with_little_data_takes_the_pooled_optimum():
    errors = np.array([[500, 300, 500, 500, 500], [50, 50, 45, 50, 50], [500, 500, 400, 500, 500]])
    speech = np.array([9000, 600, 9000])
    assert best_steps(errors, speech, np.ones((3, 1))).tolist() == [1]
    assert best_steps(errors, speech, np.eye(3, 4)).tolist() == [1, 1, 2, 1]
    assert best_steps(np.ones((3, 5)), speech, np.eye(3)).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("mixture", "seconds", "strangeness", "route"),
    [
        ((0.2, 0.7, 0.1), 60, 0.8, 1),
        ((0.4, 0.3, 0.3), 60, 0.8, None),
        ((0.2, 0.7, 0.1), 4, 0.8, None),
        ((0.2, 0.7, 0.1), 60, 1.1, None),
    ],
)
def test_doubt_leads_to_the_pooled_model(mixture, seconds, strangeness, route):
    assert Placement(np.array(mixture), seconds, strangeness).route == route


def test_one_frame_over_and_over_is_too_little_speech():
    with pytest.raises(DataError, match="too little speech for 16 acoustic words"):
        discover([np.ones((999, 13), np.float16)] * 2, 2, words=16, starts=1)


@pytest.mark.parametrize("people", [1, 3, 30])
def test_a_voice_that_recurs_in_many_recordings_counts_once(people):
    random, speakers = np.random.default_rng(0), np.arange(30).repeat(10)
    voices, occasions, pieces = (random.normal(size=(n, 64)) for n in (people, 30, 300))
    vectors = voices[speakers % people] + 0.25 * occasions[speakers] + 0.8 * pieces
    assert count_voices(vectors, speakers) == pytest.approx(people, abs=0.5)
