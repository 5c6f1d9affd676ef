"""Given speech regions, with no network and so with no overlap."""

from dataclasses import dataclass

import numpy as np

from diarize.arrays import Floats
from diarize.audio import Audio
from diarize.errors import SettingError
from diarize.progress import Progress, no_progress
from diarize.stages import LocalTurns


@dataclass(frozen=True)
class Reference:
    name: str = "reference"

    def __call__(
        self, audio: Audio, speech: Floats | None = None, progress: Progress = no_progress
    ) -> LocalTurns:
        if speech is None:
            raise SettingError(
                "segmentation=reference needs speech regions; give them with --speech"
            )
        return LocalTurns(speech[:, 0], speech[:, 1], np.arange(len(speech)))
