"""Local turns to pieces, and the audio from which each piece's vector is taken."""

from dataclasses import dataclass

import numpy as np

from diarize import timeline
from diarize.arrays import Floats, Integers
from diarize.audio import SAMPLE_RATE
from diarize.errors import require
from diarize.excerpts import HOP, SHORTEST, Excerpts
from diarize.stages import LocalTurns, Pieces

_HOPS_PER_SECOND = SAMPLE_RATE // HOP
_FINEST = 0.25  # seconds; a shorter piece is no evidence of a speaker


@dataclass(frozen=True)
class Cutter:
    piece: float
    excerpt: float
    shortest_excerpt: float

    def __post_init__(self) -> None:
        require(
            all(
                0.1 <= length <= 30 for length in (self.piece, self.excerpt, self.shortest_excerpt)
            ),
            "the lengths of cutting must be from 0.1 to 30 seconds",
        )

    def __call__(self, turns: LocalTurns, fewest: int = 1) -> tuple[Pieces, Excerpts]:
        """Cut each turn evenly, and more finely if that gives the `fewest` pieces needed."""
        counts = np.rint(turns.durations / self.piece).clip(min=1)
        if counts.sum() < fewest:
            counts = np.ceil(turns.durations / max(turns.durations.sum() / fewest, _FINEST))
        place, turn = timeline.ranges(np.zeros(len(turns), np.int64), counts.astype(np.int64))
        length = (turns.durations / counts)[turn]
        starts = turns.starts[turn] + place * length
        ends, speaker = starts + length, turns.speakers[turn]

        first, last = _in_hops(starts), _in_hops(ends)
        hops, owner = timeline.ranges(first, (last - first).clip(min=1))
        alone = np.bincount(hops)[hops] == 1
        # Overlap blurs a voice, so it serves only where too little of the speaker is heard alone.
        usable = alone | (np.bincount(speaker[owner], alone) < SHORTEST)[speaker[owner]]
        firsts, sizes = self._place_excerpts(owner[usable], turn, speaker)
        alone_before = np.r_[0, alone[usable].cumsum()]
        pieces = Pieces(
            starts,
            ends,
            speaker,
            turns=turn,
            excerpt_starts=firsts / _HOPS_PER_SECOND,
            excerpt_ends=(firsts + sizes) / _HOPS_PER_SECOND,
            purity=(alone_before[firsts + sizes] - alone_before[firsts]) / sizes,
        )
        return pieces, Excerpts(hops[usable], firsts, sizes)

    def _place_excerpts(
        self, owner: Integers, turn: Integers, speaker: Integers
    ) -> tuple[Integers, Integers]:
        """Widen each piece within its turn or, if that is too short, within its local speaker."""
        own, in_turn, in_speaker = (
            np.searchsorted(group[owner], [group, group + 1])
            for group in (np.arange(len(turn)), turn, speaker)
        )
        own_size, turn_size, speaker_size = (
            end - start for start, end in (own, in_turn, in_speaker)
        )
        sizes = np.maximum(own_size, turn_size.clip(max=_in_hops(self.excerpt)))
        sizes = sizes.clip(min=_in_hops(self.shortest_excerpt)).clip(max=speaker_size)
        start, end = np.where(sizes <= turn_size, in_turn, in_speaker)
        return ((own.sum(0) - sizes) // 2).clip(start, end - sizes), sizes


def _in_hops(seconds: Floats | float) -> Integers:
    return np.rint(np.multiply(seconds, _HOPS_PER_SECOND)).astype(np.int64)
