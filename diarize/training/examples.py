"""Labelled recordings as the pipeline hears them, and the error that it makes on them."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from diarize import timeline
from diarize.arrays import Floats
from diarize.audio import decode
from diarize.config import Config
from diarize.corpus.cache import Arrays, Cache
from diarize.pipeline import Pipeline
from diarize.progress import Progress, no_progress, tracked
from diarize.result import Diarization
from diarize.scoring import Score
from diarize.stages import Pieces, Voices
from diarize.training.data import Labelled
from diarize.training.targets import talk_time, true_speakers

_CLEAN = 0.9  # least share of a piece, and of the talk in it, that is its speaker's


@dataclass(frozen=True)
class Example:
    recording: Labelled
    voices: Voices  # the pieces that lie in its labelled regions
    truth: Floats  # (pieces, speakers), in seconds
    speech: Floats | None  # the speech regions, if the pipeline was given them

    def without_overlap(self) -> "Example":
        """Only the pieces that one person has to themselves."""
        pieces = self.voices.pieces
        clean = self.truth.sum(1) > _CLEAN * pieces.durations
        clean &= talk_time(self.recording.reference, pieces.starts, pieces.ends).sum(
            1
        ) * _CLEAN < self.truth.sum(1)
        return self.select(clean)

    def select(self, chosen: np.ndarray) -> "Example":
        return replace(self, voices=self.voices.select(chosen), truth=self.truth[chosen])


@dataclass(frozen=True)
class Listener:
    """Segments and embeds a recording once for each content and set of settings."""

    pipeline: Pipeline
    config: Config
    cache: Cache
    given_speech: bool

    def __call__(
        self, recordings: list[Labelled], progress: Progress = no_progress
    ) -> list[Example]:
        return [self._example(each) for each in tracked(recordings, "embedding", progress)]

    def _example(self, recording: Labelled) -> Example:
        speech = recording.speech if self.given_speech else None
        key = (recording.digest, self._settings, None if speech is None else speech.tolist())
        arrays = self.cache.arrays(key, lambda: self._listen(recording, speech))
        vectors = arrays.pop("vectors")
        voices = Voices(Pieces(**arrays), vectors, self.pipeline.embedding.name)
        _, _, labelled = timeline.crop(voices.pieces.starts, voices.pieces.ends, recording.regions)
        voices = voices.select(np.isin(np.arange(len(voices)), labelled))
        return Example(recording, voices, true_speakers(voices.pieces, recording.reference), speech)

    def _listen(self, recording: Labelled, speech: Floats | None) -> Arrays:
        voices, _ = self.pipeline.listen(decode(recording.audio), speech=speech)
        return {**asdict(voices.pieces), "vectors": voices.vectors}

    @cached_property
    def _settings(self) -> object:
        # Weights count by their content, wherever they lie.
        stages = (self.pipeline.segmentation, self.pipeline.embedding)
        weights = [
            hashlib.sha256(stage.pack()).hexdigest() for stage in stages if hasattr(stage, "pack")
        ]
        used = [stage.hardware for stage in stages if hasattr(stage, "hardware")]
        precisions = ["int8" if hardware.int8 else hardware.bfloat16 for hardware in used]
        segmentation = {**self.config.section("segmentation"), "weights": None}
        return (
            weights,
            segmentation,
            self.config.section("cutting"),
            precisions,
        )


def diarize_example(pipeline: Pipeline, example: Example) -> Diarization:
    return pipeline.attribute(example.voices, speech=example.speech)


def total_error(pipeline: Pipeline, examples: Iterable[Example]) -> Score:
    """With no collar and with overlap scored."""
    return sum(
        (each.recording.score(diarize_example(pipeline, each)) for each in examples), Score()
    )
