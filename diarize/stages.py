"""What each stage of the pipeline takes and gives. Times are in seconds."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from diarize.arrays import Floats, Integers, Labels
from diarize.audio import Audio
from diarize.excerpts import Excerpts
from diarize.progress import Progress, no_progress
from diarize.speaker_count import SpeakerCount

_TYPICAL_SCALE = 0.4  # counts as one observation, and so decides only in a very short recording
_SMALLEST_SCALE = 0.02  # looped audio has no variation at all


@dataclass(frozen=True)
class LocalTurns:
    """Turns of local speakers, ordered by speaker and then by time.

    A local speaker is one voice followed over a short stretch. A person who comes back after a
    while is a new local speaker, and a missed change makes one local speaker of two people.
    """

    starts: Floats
    ends: Floats
    speakers: Integers

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def durations(self) -> Floats:
        return self.ends - self.starts


@dataclass(frozen=True)
class Pieces(LocalTurns):
    """Local turns cut into the short stretches that get one vector and one label each."""

    turns: Integers  # the local turn from which each was cut
    # The audio behind each vector, placed along the speech of all local speakers in a row.
    excerpt_starts: Floats
    excerpt_ends: Floats
    purity: Floats  # the share of that audio in which nobody else talks

    @property
    def heard(self) -> Floats:
        """Seconds of audio behind each vector."""
        return self.excerpt_ends - self.excerpt_starts

    def successive_pairs(self) -> tuple[Integers, Integers]:
        """Pieces with the next one of their local speaker whose vector is from other audio."""
        starts = np.maximum.accumulate(self.excerpt_starts)
        later = np.searchsorted(starts, self.excerpt_ends - 0.1 * self.heard)
        earlier = np.flatnonzero(later < len(self))
        earlier = earlier[self.speakers[earlier] == self.speakers[later[earlier]]]
        return earlier, later[earlier]


@dataclass(frozen=True)
class Voices:
    """Pieces with their vectors, (pieces, dimension), of unit length.

    `embedding=mfcc` gives (pieces, frames, dimension), which only the classic stages can use.
    """

    pieces: Pieces
    vectors: Floats
    embedder: str

    @classmethod
    def joined(cls, blocks: Sequence[tuple[float, "Voices"]]) -> "Voices":
        """The voices of consecutive blocks of one recording, each given with its start."""
        spoken = [block for block in blocks if len(block[1])] or blocks[:1]
        parts, speakers, turns, heard = [], 0, 0, 0.0
        for start, voices in spoken:
            shifts = (start, start, speakers, turns, heard, heard, 0)
            parts.append([a + b for a, b in zip(astuple(voices.pieces), shifts, strict=True)])
            speakers += voices.pieces.speakers.max(initial=-1) + 1
            turns += voices.pieces.turns.max(initial=-1) + 1
            heard += voices.pieces.excerpt_ends.max(initial=0)
        pieces = Pieces(*map(np.concatenate, zip(*parts, strict=True)))
        return cls(pieces, np.concatenate([each.vectors for _, each in spoken]), voices.embedder)

    def __len__(self) -> int:
        return len(self.vectors)

    def select(self, chosen: NDArray[np.bool_]) -> "Voices":
        pieces = Pieces(*(getattr(self.pieces, field.name)[chosen] for field in fields(Pieces)))
        return Voices(pieces, self.vectors[chosen], self.embedder)

    @cached_property
    def scale(self) -> float:
        """The usual cosine distance between two pieces of one voice in this recording.

        Distances in this unit mean much the same for every embedder, room and microphone.
        """
        distances = self.distances(*self.pieces.successive_pairs())
        return max(float(np.median(np.r_[distances, _TYPICAL_SCALE])), _SMALLEST_SCALE)

    def distances(self, one: Integers, other: Integers) -> Floats:
        return 1 - np.einsum("pd,pd->p", self.vectors[one], self.vectors[other])

    def centroids(self, labels: Labels) -> Floats:
        """Each speaker's mean vector, with the pieces weighed by their duration."""
        weights = csr_array((self.pieces.durations, (labels, np.arange(len(self)))))
        return weights @ self.vectors / weights.sum(1)[:, None]


class Segmenter(Protocol):
    name: str

    def __call__(
        self, audio: Audio, speech: Floats | None = None, progress: Progress = no_progress
    ) -> LocalTurns:
        """Find the local turns. `speech`, (regions, 2), tells where speech is known to be."""


class Embedder(Protocol):
    name: str

    def describe(
        self, audio: Audio, excerpts: Excerpts, progress: Progress = no_progress
    ) -> Floats:
        """The `vectors` of `Voices`: one for each excerpt."""


class Clusterer(Protocol):
    name: str

    def __call__(self, voices: Voices, count: SpeakerCount) -> Labels:
        """Label two or more pieces, with a number of speakers that `count` allows."""


@runtime_checkable
class Drafter(Protocol):
    """A clusterer that can pause after the merges of which it is sure."""

    def draft(self, voices: Voices, count: SpeakerCount) -> Labels: ...

    def finish(self, voices: Voices, draft: Labels, count: SpeakerCount) -> Labels: ...


class Resegmenter(Protocol):
    name: str

    def __call__(self, voices: Voices, labels: Labels, count: SpeakerCount) -> Labels:
        """Improve the labels, keeping to `count`."""


class Reviewer(Protocol):
    def __call__(
        self, voices: Voices, labels: Labels, count: SpeakerCount
    ) -> tuple[Labels, Floats | None]:
        """The final labels and, if it can be told, the share of each piece that is likely right."""
