"""Labelled pieces to a result."""

from dataclasses import dataclass

import numpy as np

from diarize import timeline
from diarize.arrays import Floats, Labels
from diarize.errors import require
from diarize.result import Diarization, Turn
from diarize.stages import Pieces, Voices
from diarize.voiceprint import Voiceprint


@dataclass(frozen=True)
class Assembler:
    shortest_pause: float

    def __post_init__(self) -> None:
        require(self.shortest_pause >= 0, "assembly.shortest_pause cannot be negative")

    def __call__(
        self,
        voices: Voices,
        labels: Labels,
        confidences: Floats | None = None,
        speech: Floats | None = None,
    ) -> Diarization:
        pieces = voices.pieces
        starts, ends, owners = timeline.join(
            pieces.starts, pieces.ends, labels, self.shortest_pause
        )
        sure = np.full(len(starts), None)
        if confidences is not None:
            sure = _by_turn(confidences, pieces, labels, starts, owners).round(3)
        if speech is not None:
            starts, ends, source = timeline.crop(starts, ends, speech)
            owners, sure = owners[source], sure[source]
        columns = (starts.round(3), ends.round(3), owners, sure)
        names: dict[int, str] = {}
        turns = tuple(
            Turn(start, end, names.setdefault(owner, f"SPEAKER_{len(names):02d}"), confidence)
            for start, end, owner, confidence in sorted(
                zip(*(c.tolist() for c in columns), strict=True)
            )
            if end > start
        )
        if voices.vectors.ndim > 2:  # frames tell speakers apart only within one recording
            return Diarization(turns)
        # Overlapped and doubtful pieces may hold another voice, so they count for less.
        trust = (pieces.purity * (1 if confidences is None else confidences**2)).clip(min=0.05)
        voiceprints = {
            name: _voiceprint(voices, labels == owner, trust) for owner, name in names.items()
        }
        return Diarization(turns, voiceprints=voiceprints)


def _by_turn(
    values: Floats, pieces: Pieces, labels: Labels, starts: Floats, owners: Labels
) -> Floats:
    """The mean of the pieces' values in each of the turns, which are ordered by owner and time."""
    length = pieces.ends.max(initial=0) + 1
    turn = np.searchsorted(starts + owners * length, pieces.starts + labels * length, "right") - 1
    return np.bincount(turn, values * pieces.durations) / np.bincount(turn, pieces.durations)


def _voiceprint(voices: Voices, is_own: np.ndarray, trust: Floats) -> Voiceprint:
    pieces, own = voices.pieces, np.flatnonzero(is_own)
    own = own[pieces.starts[own].argsort()]
    seconds = pieces.ends[own] - pieces.starts[own]
    weights = seconds * trust[own]
    # A piece in the middle counts for both halves, so that even one piece makes two.
    earlier = np.diff(weights.cumsum().clip(max=weights.sum() / 2), prepend=0)
    halves = np.stack([earlier, weights - earlier]) @ voices.vectors[own] / earlier.sum()
    return Voiceprint(halves.astype(np.float32), float(seconds.sum()))
