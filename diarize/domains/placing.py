"""Recordings to their frames, and to their places among the domains of a model folder."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from diarize.arrays import Floats
from diarize.atlas import Atlas, Placement, speech_frames
from diarize.audio import decode
from diarize.corpus.inputs import Recording
from diarize.errors import AudioError, DiarizeError, ModelError
from diarize.model_folder import ModelFolder
from diarize.progress import Progress, tracked

logger = logging.getLogger(__name__)

OnError = Callable[[DiarizeError], None]


def read_atlas(model: Path) -> Atlas:
    if not (name := ModelFolder.read(model).atlas):
        raise ModelError(f"{model} has no domains; give a folder from diarize domains fit")
    return Atlas.read(model / name)


def place(
    recordings: Sequence[Recording], atlas: Atlas, on_error: OnError, progress: Progress
) -> Iterator[tuple[str, Placement]]:
    for recording, frames in heard(recordings, on_error, progress):
        placement = atlas.place(frames)
        if placement.doubt:
            logger.warning("%s %s, so it gets the pooled model", recording.path, placement.doubt)
        yield recording.name, placement


def heard(
    recordings: Sequence[Recording], on_error: OnError, progress: Progress
) -> Iterator[tuple[Recording, Floats]]:
    for recording in tracked(recordings, "listening", progress):
        try:
            yield recording, speech_frames(decode(recording.path))
        except AudioError as error:
            on_error(error)
