"""The way in from Python."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from diarize import timeline
from diarize.arrays import Floats
from diarize.audio import Audio, convert, decode
from diarize.building import Blueprint
from diarize.config import parse_overrides
from diarize.corpus.decoding import decode_ahead
from diarize.corpus.inputs import Recording, find_recordings
from diarize.errors import AudioError, DiarizeError, FormatError, require
from diarize.formats.catalogue import rttm_finder
from diarize.progress import Progress, no_progress
from diarize.result import Diarization
from diarize.speaker_count import SpeakerCount

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Speech = PathLike | Diarization | Iterable[tuple[float, float]]
Outcome = Diarization | DiarizeError


class Diarizer:
    """Loads the models once, and then tells who spoke when in any number of recordings.

    `settings` are `key=value`, as on the command line. `model` is a folder from training or tuning.
    """

    def __init__(
        self, *settings: str, model: PathLike | None = None, device: str | None = None
    ) -> None:
        overrides = parse_overrides(settings) | ({"device": str(device)} if device else {})
        blueprint = Blueprint.of(overrides, Path(model) if model else None)
        self.pipeline = blueprint.with_routes(blueprint.build())
        self.blueprint = blueprint.settled

    def __call__(
        self,
        audio: PathLike | ArrayLike,
        sample_rate: int | None = None,
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
        speech: Speech | None = None,
        progress: Progress = no_progress,
    ) -> Diarization:
        """Diarize a file, or an array with its sample rate.

        Channels are averaged unless `channel` picks one, counting from 1. `speech` tells where
        speech is: an RTTM file or folder, a `Diarization`, an `Annotation` or pairs of seconds.
        """
        count = SpeakerCount.of(speakers, min_speakers, max_speakers)
        blocks, path = _read(audio, sample_rate, channel)
        if isinstance(speech, str | os.PathLike):
            speech = rttm_finder(Path(speech), [path.stem])(path.stem)
        return self._diarize(blocks, path, count, speech, progress)

    def each(self, *inputs: PathLike, **options: Any) -> Iterator[tuple[Path, Outcome]]:
        """Diarize files and folders. A recording that fails gives its error, and the rest go on."""
        recordings, errors = find_recordings(map(Path, inputs))
        yield from errors.items()
        if speech := options.pop("speech", None):
            options["speech_of"] = rttm_finder(Path(speech), (each.name for each in recordings))
        for recording, outcome in self.batch(recordings, **options):
            yield recording.path, outcome

    def batch(
        self,
        recordings: Iterable[Recording],
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
        speech_of: Callable[[str], Diarization | None] = lambda name: None,
        progress: Progress = no_progress,
    ) -> Iterator[tuple[Recording, Outcome]]:
        """As `each`, for recordings that have been found. It may take a few of them ahead."""
        count = SpeakerCount.of(speakers, min_speakers, max_speakers)
        for recording, blocks in decode_ahead(
            recordings, channel, self.blueprint.hardware.decoders
        ):
            outcome: Outcome
            try:
                speech = speech_of(recording.name)
                outcome = self._diarize(blocks, recording.path, count, speech, progress)
            except (AudioError, FormatError) as error:
                outcome = error
            yield recording, outcome

    def _diarize(
        self,
        blocks: Iterable[Audio],
        path: Path,
        count: SpeakerCount,
        speech: Any,
        progress: Progress,
    ) -> Diarization:
        regions = None if speech is None else _regions(speech)
        result = self.pipeline(blocks, count, regions, progress)
        if 0 < (found := len(result.speakers)) < count.fewest:
            logger.warning(
                "%s: too little speech for %d speakers; found %d", path, count.fewest, found
            )
        return replace(result, settings={**self.blueprint.settings, **result.settings})


def _read(
    audio: PathLike | ArrayLike, sample_rate: int | None, channel: int | None
) -> tuple[Iterable[Audio], Path]:
    if isinstance(audio, str | os.PathLike):
        require(
            sample_rate is None, "a file has its own sample rate; for a count, write speakers=N"
        )
        if Path(audio).is_dir():
            raise AudioError(f"{audio} is a folder; loop over `diarizer.each(folder)`")
        return decode(Path(audio), channel), Path(audio)
    if sample_rate is None:
        raise AudioError("an array needs its sample rate: `diarizer(samples, 44100)`")
    return convert(audio, sample_rate, channel), Path("array")


def _regions(speech: Any) -> Floats:
    if hasattr(speech, "itersegments"):  # a pyannote.core.Annotation
        speech = speech.itersegments()
    if isinstance(speech, Diarization):
        speech = [(turn.start, turn.end) for turn in speech.turns]
    return timeline.union((start, end) for start, end in speech)
