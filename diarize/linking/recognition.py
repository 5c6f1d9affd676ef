"""Telling which known speakers are in a recording, without adding it to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from diarize.arrays import Integers, unit
from diarize.linking.appearances import Appearances
from diarize.linking.calibration import Calibration, agreement, margin
from diarize.linking.database import SpeakerIndexError
from diarize.linking.groups import Groups
from diarize.result import Diarization
from diarize.voiceprint import Voiceprint

_SHORTEST_SAMPLE = 3.0  # seconds of speech
_CLEAR_MAJORITY = 0.75  # of a sample's speech


class Gallery:
    """Every speaker of an index. Those without a name keep their likes from getting one."""

    def __init__(
        self, appearances: Appearances, speakers: Integers, strictness: float, caution: float
    ) -> None:
        self.caution = caution
        self.calibration = Calibration.of(appearances, strictness)
        groups = Groups.of(appearances, speakers, self.calibration)
        owners = np.unique(groups.owners)
        self.speakers = speakers[owners]
        self.vectors, self.precisions = unit(groups.sums[owners]), groups.precisions[owners]

    def identify(self, voiceprints: Sequence[Voiceprint]) -> list[int | None]:
        """The known speaker behind each voice of one recording, and none of them twice."""
        found: list[int | None] = [None] * len(voiceprints)
        if not voiceprints:
            return found
        heard = Appearances.of([voiceprints])
        similarities = self.calibration.vectors(heard) @ self.vectors.T
        expected = agreement(self.calibration.precisions(heard)[:, None], self.precisions)
        margins = margin(similarities, expected, self.calibration.bar)
        # Nobody gets their second choice: a voice whose best match is taken stays unknown.
        for voice in np.argsort(-margins.max(1)):
            speaker = int(self.speakers[margins[voice].argmax()])
            if margins[voice].max() > self.caution and speaker not in found:
                found[voice] = speaker
        return found


def main_voice(sample: Diarization) -> Voiceprint:
    """The voice to enrol, if a sample leaves no doubt about it."""
    talk = sample.talk_time
    if max(talk.values(), default=0) < _SHORTEST_SAMPLE:
        raise SpeakerIndexError(
            f"nobody talks for {_SHORTEST_SAMPLE:g} s in the sample; give 10 s of speech or more"
        )
    if max(talk.values()) < _CLEAR_MAJORITY * sum(talk.values()):
        raise SpeakerIndexError(
            f"the sample seems to have {len(talk)} speakers; cut it, or insist with --speakers 1"
        )
    return sample.voiceprints[max(talk, key=talk.__getitem__)]


def renamed(result: Diarization, names: Mapping[str, str]) -> Diarization:
    return replace(
        result,
        turns=tuple(replace(t, speaker=names.get(t.speaker, t.speaker)) for t in result.turns),
        voiceprints={names.get(key, key): value for key, value in result.voiceprints.items()},
    )
