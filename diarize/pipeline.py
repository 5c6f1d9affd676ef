"""The way of the data: audio → local turns → pieces → vectors → labels → turns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import torch

from diarize import timeline
from diarize.arrays import Floats, Labels
from diarize.assembly import Assembler
from diarize.audio import SAMPLE_RATE, Audio
from diarize.cutting import Cutter
from diarize.progress import Progress, no_progress
from diarize.result import Diarization
from diarize.speaker_count import SpeakerCount
from diarize.stages import Clusterer, Drafter, Embedder, Resegmenter, Reviewer, Segmenter, Voices
from diarize.stopwatch import Stopwatch

ANY_COUNT = SpeakerCount()
_QUIET = 0.01


@dataclass(frozen=True)
class Pipeline:
    segmentation: Segmenter
    cutting: Cutter
    embedding: Embedder
    clustering: Clusterer
    resegmentation: Resegmenter
    review: Reviewer
    assembly: Assembler

    def __call__(
        self,
        blocks: Iterable[Audio],
        count: SpeakerCount = ANY_COUNT,
        speech: Floats | None = None,
        progress: Progress = no_progress,
    ) -> Diarization:
        watch = Stopwatch()
        voices, duration = self.listen(blocks, count.fewest, speech, progress, watch)
        result = self.attribute(voices, count, speech, watch)
        return replace(result, duration=duration, timings=dict(watch.seconds))

    @property
    def models(self) -> dict[str, str]:
        stages = ("segmentation", "embedding", "clustering", "resegmentation")
        return {stage: getattr(self, stage).name for stage in stages}

    @torch.inference_mode()
    def listen(
        self,
        blocks: Iterable[Audio],
        fewest: int = 1,
        speech: Floats | None = None,
        progress: Progress = no_progress,
        watch: Stopwatch | None = None,
    ) -> tuple[Voices, float]:
        """The voices in a recording, in at least `fewest` pieces, and its duration.

        Only vectors are kept of each block, so memory hardly grows with the recording.
        """
        watch = watch or Stopwatch()
        heard, start = [], 0.0
        for audio in watch.over(blocks, "decoding"):
            end = start + len(audio) / SAMPLE_RATE
            known = None if speech is None else timeline.within(speech, start, end) - start
            onward = _from(start, progress)
            audio = _audible(audio)
            with watch("segmentation"):
                pieces, excerpts = self.cutting(self.segmentation(audio, known, onward), fewest)
            with watch("embedding"):
                vectors = self.embedding.describe(audio, excerpts, onward)
            heard.append((start, Voices(pieces, vectors, self.embedding.name)))
            start = end
        return Voices.joined(heard), start

    def attribute(
        self,
        voices: Voices,
        count: SpeakerCount = ANY_COUNT,
        speech: Floats | None = None,
        watch: Stopwatch | None = None,
    ) -> Diarization:
        """Tell the voices apart, and give each its turns."""
        watch = watch or Stopwatch()
        labels = self.label(voices, count, watch)
        with watch("review"):
            labels, confidences = self.review(voices, labels, count)
        with watch("assembly"):
            result = self.assembly(voices, labels, confidences, speech)
            return replace(result, models=self.models)

    def label(self, voices: Voices, count: SpeakerCount, watch: Stopwatch) -> Labels:
        if len(voices) <= count.fewest:
            return np.arange(len(voices))
        if isinstance(self.clustering, Drafter) and self.resegmentation.name != "none":
            with watch("clustering"):
                labels = self.clustering.draft(voices, count)
            # Merges cannot be undone, so stray pieces are moved before the doubtful ones are made.
            with watch("resegmentation"):
                labels = self.resegmentation(voices, labels, count)
            with watch("clustering"):
                labels = self.clustering.finish(voices, labels, count)
        else:
            with watch("clustering"):
                labels = self.clustering(voices, count)
        with watch("resegmentation"):
            return self.resegmentation(voices, labels, count)


def _audible(audio: Audio) -> Audio:
    """The networks ignore the level, but only down to the floors that guard their divisions."""
    # A quantile, since one click may be far louder than all the speech.
    level = np.quantile(abs(audio[::16]), 0.999) or max(audio.max(), -audio.min())
    return (audio / level).clip(-4, 4) if 0 < level < _QUIET else audio


def _from(start: float, progress: Progress) -> Progress:
    place = f" from {timedelta(seconds=start)}" if start else ""
    return lambda work, done, total: progress(work + place, done, total)
