"""E2E-SHARC: the clustering loss also trains the embedder."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import torch
from numpy.random import Generator
from torch import Tensor, nn

from diarize import timeline
from diarize.clustering.sharc.vector_network import VectorNetwork
from diarize.corpus.cache import Cache
from diarize.embedding.ecapa import Ecapa, trainable
from diarize.errors import require
from diarize.pipeline import Pipeline
from diarize.resegmentation.vbx import Vbx
from diarize.stages import LocalTurns, Voices
from diarize.training.examples import Example, total_error
from diarize.training.loop import Outcome
from diarize.training.sharc import Lessons, SharcTask
from diarize.training.targets import true_speakers
from diarize.training.workshop import Workshop


class EndToEndTask(SharcTask):
    def __init__(
        self,
        pipeline: Pipeline,
        training: list[Example],
        validation: list[Example],
        lessons: Lessons,
        embedder: Ecapa,
        embedder_share: float,
        cache: Cache,
    ) -> None:
        super().__init__(pipeline, training, validation, lessons, rate_share=1.0)
        self.embedder, self.embedder_share, self.cache = embedder, embedder_share, cache
        self.ecapa = embedder.network

    def rates(self) -> Iterable[tuple[nn.Module, float]]:
        return [*super().rates(), (self.ecapa, self.embedder_share)]

    def train(self, mode: bool = True) -> Self:
        # A batch holds a few voices in one room, which would make poor statistics for batch norm.
        super().train(mode)
        self.ecapa.eval()
        return self

    def hear(self, example: Example, random: Generator) -> tuple[Example, Tensor]:
        return self._embed_anew(example)

    @torch.no_grad()
    def validate(self) -> float:
        return total_error(
            self.pipeline, (self._embed_anew(each)[0] for each in self.validation)
        ).der

    def _embed_anew(self, example: Example) -> tuple[Example, Tensor]:
        recording, cached = example.recording, example.voices.pieces
        turns = LocalTurns(*timeline.join(cached.starts, cached.ends, cached.speakers))
        pieces, excerpts = self.pipeline.cutting(turns)
        vectors = self.embedder.embed(
            self.cache.samples(recording.audio, recording.digest), excerpts
        )
        voices = Voices(pieces, vectors.detach().cpu().numpy(), self.embedder.name)
        return replace(
            example, voices=voices, truth=true_speakers(pieces, recording.reference)
        ), vectors


def train_end_to_end(workshop: Workshop) -> Outcome:
    # Distorted vectors would pass no gradient to the embedder.
    lessons = workshop.config.build("training.lessons", distortion=0.0)
    share = workshop.settings["embedder_share"]
    require(share >= 0, "training.embedder_share cannot be negative")
    pipeline = workshop.blueprint.build()
    embedder = trainable(pipeline.embedding)
    training, validation = (workshop.examples(pipeline, each) for each in workshop.split())
    # Validation will check reduced precision on these weights, whichever they are.
    embedder.hardware = workshop.blueprint.hardware
    task = EndToEndTask(pipeline, training, validation, lessons, embedder, share, workshop.cache)
    outcome = workshop.fit(task)
    if outcome.is_gain:
        embedder.name_after_weights()
        # These were validated with the new embedder, so they are now its own.
        if isinstance(task.network, VectorNetwork):
            task.network.details["embedder"] = embedder.name
        if isinstance(vbx := pipeline.resegmentation, Vbx) and vbx.fitted:
            vbx.fitted = replace(vbx.fitted, embedder=embedder.name)
    workshop.publish(pipeline)
    return outcome
