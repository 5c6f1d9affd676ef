"""Speech, its band and its pitch, by Viterbi decoding over five Gaussian mixtures. No overlap."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from diarize import timeline
from diarize.acoustics.gmm import Gmm
from diarize.acoustics.mfcc import FRAME, SILENCE, deltas, mfcc
from diarize.acoustics.viterbi import viterbi
from diarize.arrays import Floats, Integers
from diarize.audio import SAMPLE_RATE, Audio
from diarize.errors import require
from diarize.progress import Progress, no_progress
from diarize.segmentation.smoothing import class_changes, speech_regions
from diarize.stages import LocalTurns
from diarize.weights import GMM
from diarize.weights.storage import pack_weights, read_weights

CLASSES = ("non-speech", "wide lower", "wide higher", "narrow lower", "narrow higher")
COEFFICIENTS = 13

_QUIETEST, _LOUDEST = -50, 10  # decibels, relative to the level of loud speech
_PEAK = 20  # decibels by which the loudest frames may exceed that level
_PHRASE = 200  # frames
_SYLLABLES = 31  # frames over which the liveliness of a sound is measured
_SHORTEST_CLASS = 100  # frames
_SURE = 5  # nats against speech in a frame of digital silence, which no mixture was fitted to


def class_features(cepstra: Floats) -> Floats:
    """Cepstra with a relative level, their slopes, and how much level and spectrum move."""
    level = cepstra[:, 0]
    loud = _loud_level(level)
    relative = np.c_[(level - loud).clip(_QUIETEST, _LOUDEST), cepstra[:, 1:]]
    slopes = deltas(relative)
    movement = np.c_[slopes[:, 0] ** 2, (slopes[:, 1:5] ** 2).sum(1)]
    liveliness = np.log(uniform_filter1d(movement, _SYLLABLES, axis=0).clip(min=1e-2))
    return np.c_[relative, slopes, liveliness]


def _loud_level(level: Floats) -> Floats:
    """The recording's high percentile, raised around any sound that is far above it.

    Where speech is rare, the percentile is that of the background.
    """
    audible = level[level > SILENCE]
    usual = np.percentile(audible, 95) if len(audible) else 0
    peaks = uniform_filter1d(maximum_filter1d(level, 2 * _PHRASE), _PHRASE)
    return np.maximum(usual, peaks - _PEAK)


@dataclass
class ClassDecoder:
    mixtures: Sequence[Gmm]  # one for each of CLASSES
    switch: float
    speech_bias: float
    shortest_pause: float
    shortest_turn: float
    trim: float
    name: str = "gmm"

    def __post_init__(self) -> None:
        require(
            min(self.switch, self.shortest_pause, self.shortest_turn, self.trim) >= 0,
            "segmentation.switch and the lengths of segmentation cannot be negative",
        )

    def pack(self) -> bytes:
        return pack_mixtures(self.mixtures)

    def __call__(
        self, audio: Audio, speech: Floats | None = None, progress: Progress = no_progress
    ) -> LocalTurns:
        classes = self.classify(mfcc(audio, COEFFICIENTS), speech)
        if speech is None:
            speech = (self.regions(classes) * FRAME).clip(max=len(audio) / SAMPLE_RATE)
        changes = [
            first + change
            for first, last in in_frames(speech)
            for change in class_changes(classes[first:last], _SHORTEST_CLASS)
        ]
        edges = np.r_[0, np.multiply(changes, FRAME), np.inf]
        starts, ends, _ = timeline.crop(edges[:-1], edges[1:], speech)
        return LocalTurns(starts, ends, np.arange(len(starts)))

    def classify(self, cepstra: Floats, speech: Floats | None = None) -> Integers:
        """The class of each frame. Where `speech` is given, only the kind of speech is chosen."""
        features = class_features(cepstra)
        scores = np.column_stack([each.log_likelihoods(features) for each in self.mixtures])
        scores[:, 0] -= self.speech_bias
        if speech is None:
            is_silent = cepstra[:, 0] <= SILENCE
            scores[is_silent, 0] = scores[is_silent].max(1) + _SURE
            return viterbi(scores, self.switch)
        is_speech = covered(speech, len(scores))
        classes = np.zeros(len(scores), np.int64)
        classes[is_speech] = 1 + viterbi(scores[is_speech, 1:], self.switch)
        return classes

    def regions(self, classes: Integers) -> Integers:
        """The speech, as (regions, 2) in frames."""
        lengths = in_frames(np.array([self.shortest_pause, self.shortest_turn, self.trim]))
        return speech_regions(classes, *lengths)


def in_frames(seconds: Floats) -> Integers:
    return np.rint(seconds / FRAME).astype(np.int64)


def covered(spans: Floats, frames: int) -> NDArray[np.bool_]:
    """Which frames lie in any of (spans, 2), in seconds."""
    starts, ends = in_frames(spans).T
    return timeline.coverage(starts, ends, frames) > 0


def pack_mixtures(mixtures: Sequence[Gmm]) -> bytes:
    parts = [asdict(each) for each in mixtures]
    stacked = {name: np.stack([each[name] for each in parts]) for name in parts[0]}
    return pack_weights("gmm", {name: torch.tensor(each).float() for name, each in stacked.items()})


def load(weights: str | None, **settings: Any) -> ClassDecoder:
    tensors, _ = read_weights(weights or GMM, "gmm")
    mixtures = [
        Gmm(**{name: each[number].double().numpy() for name, each in tensors.items()})
        for number in range(len(CLASSES))
    ]
    return ClassDecoder(mixtures=mixtures, **settings)
