"""No embedding at all: a piece is described by frames of its own cepstra."""

from dataclasses import dataclass

import numpy as np

from diarize.acoustics.mfcc import mfcc
from diarize.arrays import Floats, Labels
from diarize.audio import Audio
from diarize.errors import require
from diarize.excerpts import Excerpts
from diarize.progress import Progress, no_progress
from diarize.speaker_count import SpeakerCount
from diarize.stages import Voices

_COEFFICIENTS = 19  # after the level, which is left out
_FRAMES = 20  # of each piece


@dataclass(frozen=True)
class Cepstra:
    name: str = "mfcc"

    def describe(
        self, audio: Audio, excerpts: Excerpts, progress: Progress = no_progress
    ) -> Floats:
        places = excerpts.firsts[:, None] + excerpts.sizes[:, None] * np.arange(_FRAMES) // _FRAMES
        # The mean stays in: a microphone or a seat helps to tell who it is.
        return mfcc(audio, 1 + _COEFFICIENTS)[:, 1:].take(
            excerpts.hops[places], axis=0, mode="clip"
        )


@dataclass(frozen=True)
class Unreviewed:
    """In place of the review, which is a network and judges x-vectors."""

    relabel: bool

    def __post_init__(self) -> None:
        require(not self.relabel, "embedding=mfcc has no review; leave out review.relabel")

    def __call__(self, voices: Voices, labels: Labels, count: SpeakerCount) -> tuple[Labels, None]:
        return labels, None
