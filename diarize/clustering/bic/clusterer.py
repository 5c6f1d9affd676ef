"""The clustering stage of the classic system: whiten, cut at speaker changes, and merge."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from diarize.acoustics.mfcc import FRAME
from diarize.acoustics.swamp import Swamp
from diarize.arrays import Floats, Integers, Labels
from diarize.clustering.bic.changes import find_changes
from diarize.clustering.bic.criterion import count_of, log_volume, mean_moments, moments_of
from diarize.clustering.bic.merging import Merger, pooled
from diarize.errors import require
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices

_SHORTEST_SEGMENT = 100  # frames; a shorter one gives no covariance worth comparing
_SAMPLE = 6000  # pieces, spread over the recording, to which whitening and SWAMP are fitted
_SWAMP_CELLS = 256  # at most


@dataclass(frozen=True)
class Bic:
    penalty: float
    change_penalty: float
    most_evidence: float
    swamp: int
    name: str = "bic"

    def __post_init__(self) -> None:
        require(
            min(self.penalty, self.change_penalty, self.most_evidence) > 0,
            "the penalties of clustering and clustering.most_evidence must be above 0",
        )
        require(self.swamp >= 0, "clustering.swamp cannot be negative")

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        frames = _whitened(self._with_swamp(voices.vectors))
        edges = self._segment(frames, voices.pieces.turns, count.fewest)
        segments = [
            frames[start:end].reshape(-1, frames.shape[2]) for start, end in pairwise(edges)
        ]
        moments = np.array([moments_of(each) for each in segments])
        sizes = count_of(moments)
        is_long = sizes >= min(_SHORTEST_SEGMENT, np.sort(sizes)[-count.fewest])
        merged = Merger(self.penalty, self.most_evidence / FRAME)(moments[is_long], count)
        labels = _likeliest(moments, pooled(moments[is_long], merged))
        labels[is_long] = merged
        return labels.repeat(np.diff(edges))

    def _with_swamp(self, frames: Floats) -> Floats:
        if not (swamp := self.swamp and Swamp.fit(_sample(frames), self.swamp, _SWAMP_CELLS)):
            return frames
        placed = swamp(frames.reshape(-1, frames.shape[2]))
        return np.concatenate([frames, placed.reshape(*frames.shape[:2], -1)], axis=2)

    def _segment(self, frames: Floats, turns: Integers, fewest: int) -> Integers:
        """The first piece of each of at least `fewest` segments, and the end of the last."""
        edges = np.flatnonzero(np.diff(turns, prepend=-1, append=-1))
        changes = [
            start + change
            for start, end in pairwise(edges)
            for change in find_changes(moments_of(frames[start:end]), self.change_penalty)
        ]
        edges = np.sort(np.array([*edges, *changes]))
        while len(edges) <= fewest:
            longest = np.diff(edges).argmax()
            edges = np.insert(edges, longest + 1, edges[longest : longest + 2].sum() // 2)
        return edges


def _sample(frames: Floats) -> Floats:
    return frames[:: -(-len(frames) // _SAMPLE)]


def _whitened(frames: Floats) -> Floats:
    """The criterion ignores this, but its ridge needs a scale."""
    sample = _sample(frames).reshape(-1, frames.shape[2])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    whitening = (axes / np.sqrt(variances.clip(min=1e-4))).astype(frames.dtype)
    return (frames - sample.mean(0)) @ whitening


def _likeliest(segments: Floats, clusters: Floats) -> Labels:
    misfit = np.tensordot(segments, np.linalg.inv(mean_moments(clusters)), ((1, 2), (1, 2)))
    return (misfit + count_of(segments)[:, None] * log_volume(clusters)).argmin(1)
