"""Moving a PLDA towards the vectors of one domain, by as much as their number warrants."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from diarize.acoustics.plda import Plda
from diarize.arrays import Floats, Labels
from diarize.training.plda_fitting import diagonalise, means_and_scatter

# What the PLDA as it is counts for.
_MEAN_VECTORS = 50
_COVARIANCE_VECTORS = 500
_SPEAKERS = 100


def adapt_plda(plda: Plda, vectors: Floats, speakers: Labels | None = None) -> Plda:
    """Its projection and length normalisation stay as they are."""
    features = plda.project(vectors.astype(np.float64))
    between: Floats = np.diag(plda.phi)
    within: Floats = np.eye(len(between))
    if speakers is None:
        share = len(features) / (len(features) + _COVARIANCE_VECTORS)
        # By chance alone, few vectors in many dimensions spread this much more in some direction.
        chance = (1 + np.sqrt(len(within) / len(features))) ** 2
        observed = np.cov(features.T, bias=True)
        excess = share * excess_covariance(observed, chance * (between + within))
        between, within = between + excess / 2, within + excess / 2
    else:
        between, within = _with_speakers(features, speakers, between, within)
    shift = features.sum(0) / (len(features) + _MEAN_VECTORS)
    phi, transform = diagonalise(between, within)
    mean = plda.mean + np.linalg.solve(plda.transform, shift)
    return replace(plda, mean=mean, transform=transform @ plda.transform, phi=phi)


def count_voices(vectors: Floats, speakers: Labels) -> float:
    """Roughly how many people the speakers of several recordings are.

    Two are taken for one if their means lie closer than vectors do to their own speaker's mean.
    """
    means, scatter = means_and_scatter(vectors, speakers)
    alike = cdist(means, means, "sqeuclidean") <= scatter.trace() / len(vectors)
    return float((1 / alike.sum(1)).sum())


def excess_covariance(observed: Floats, expected: Floats) -> Floats:
    """What is observed beyond the expected, in just the directions where it is more."""
    ratios, directions = eigh(observed, expected)
    back = expected @ directions
    return back * (ratios - 1).clip(min=0) @ back.T


def _with_speakers(
    features: Floats, speakers: Labels, between: Floats, within: Floats
) -> tuple[Floats, Floats]:
    means, scatter = means_and_scatter(features, speakers)
    people = len(means)
    within = (scatter + _COVARIANCE_VECTORS * within) / (
        len(features) - people + _COVARIANCE_VECTORS
    )
    blur = (1 / np.bincount(speakers)).mean() * within
    values, axes = eigh(np.cov(means.T, bias=True) - blur)
    observed = axes * values.clip(min=0) @ axes.T
    return (people * observed + _SPEAKERS * between) / (people + _SPEAKERS), within
