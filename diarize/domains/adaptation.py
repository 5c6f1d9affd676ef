"""MAP adaptation of a pipeline: first to a whole archive, and from there to each of its domains."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from diarize.acoustics.mfcc import mfcc
from diarize.acoustics.plda import Plda
from diarize.arrays import Floats, renumber
from diarize.building import Blueprint
from diarize.config import Config
from diarize.domains.plda import adapt_plda, count_voices
from diarize.domains.samples import Sample
from diarize.domains.tuning import tune_domains
from diarize.pipeline import Pipeline
from diarize.progress import Progress, no_progress, tracked
from diarize.resegmentation.vbx import Vbx
from diarize.routing import Route
from diarize.segmentation.gmm import COEFFICIENTS, ClassDecoder, class_features, covered
from diarize.training.plda import plda_of

_FEWEST_SPEAKERS = 20  # different voices; with fewer, VBx does without a PLDA
_FEWEST_VECTORS = 100


@dataclass(frozen=True)
class Adapter:
    blueprint: Blueprint
    pipeline: Pipeline
    progress: Progress = no_progress

    def pooled(self, samples: Sequence[Sample]) -> "Adapter":
        """One that starts from the pipeline as adapted to all the samples."""
        (route,) = self._tune([self._adapt(samples)], samples, np.ones((len(samples), 1)))
        blueprint = replace(self.blueprint, config=self.blueprint.config.changed(route.changes))
        return Adapter(blueprint, route.pipeline, self.progress)

    def routes(self, samples: Sequence[Sample], mixtures: Floats) -> tuple[Route, ...]:
        """`mixtures` is (samples, domains). A domain with few samples keeps the pipeline."""
        homes = mixtures.argmax(1)
        sizes = np.bincount(homes, minlength=mixtures.shape[1])
        is_adapted = sizes >= self.blueprint.config.values["training.fewest_recordings"]
        pipelines = [
            self._adapt(list(compress(samples, homes == domain)))
            if is_adapted[domain]
            else self.pipeline
            for domain in range(len(sizes))
        ]
        tuned = zip(self._tune(pipelines, samples, mixtures), is_adapted, strict=True)
        return tuple(route if adapted else Route(self.pipeline, {}) for route, adapted in tuned)

    def _tune(
        self, pipelines: list[Pipeline], samples: Sequence[Sample], mixtures: Floats
    ) -> list[Route]:
        return tune_domains(self.blueprint, pipelines, samples, mixtures, self.progress)

    def _adapt(self, samples: Sequence[Sample]) -> Pipeline:
        pipeline = self.pipeline
        if isinstance(decoder := pipeline.segmentation, ClassDecoder):
            pipeline = replace(pipeline, segmentation=self._adapt_mixtures(decoder, samples))
        if isinstance(vbx := pipeline.resegmentation, Vbx) and (
            plda := self._plda(pipeline, vbx.fitted, samples)
        ):
            vbx = copy(vbx)
            vbx.fitted = plda
            pipeline = replace(pipeline, resegmentation=vbx)
        return pipeline

    def _adapt_mixtures(self, decoder: ClassDecoder, samples: Sequence[Sample]) -> ClassDecoder:
        statistics = sum(
            _class_statistics(decoder, each) for each in tracked(samples, "adapting", self.progress)
        )
        relevance = self.blueprint.config.values["training.relevance"]
        pairs = zip(decoder.mixtures, np.asarray(statistics), strict=True)
        # Weights and variances would follow the few voices and tunes of the samples too closely.
        mixtures = [replace(gmm, means=gmm.adapted(own, relevance).means) for gmm, own in pairs]
        return replace(decoder, mixtures=mixtures)

    def _plda(
        self, pipeline: Pipeline, plda: Plda | None, samples: Sequence[Sample]
    ) -> Plda | None:
        """`plda` adapted or, if there is none yet, a new one. None if the samples are too few."""
        examples = [each.example(pipeline) for each in tracked(samples, "embedding", self.progress)]
        clean = [each.without_overlap() for each in examples if each.truth.any()]
        people = [f"{n}/{who}" for n, each in enumerate(clean) for who in each.truth.argmax(1)]
        if len(people) < _FEWEST_VECTORS:
            return None
        vectors = np.concatenate([each.voices.vectors for each in clean])
        speakers = renumber(np.array(people))
        if plda is None:
            if (
                2 * len({*people}) > len(people)
                or count_voices(vectors, speakers) < _FEWEST_SPEAKERS
            ):
                return None
            settings = Config.compose({"training": "plda"}).section("training")
            return plda_of(clean, settings)
        # A first pass would only confirm itself.
        return adapt_plda(
            plda, vectors, speakers if all(each.labelled for each in samples) else None
        )


def _class_statistics(decoder: ClassDecoder, sample: Sample) -> Floats:
    """A reference tells where speech is. Its class, and all else, comes from a first pass."""
    cepstra, truth = mfcc(sample.audio(), COEFFICIENTS), sample.labelled
    classes = decoder.classify(cepstra, truth.speech if truth else None)
    if truth:
        classes[~covered(truth.regions, len(classes))] = -1
    features = class_features(cepstra)
    return np.array(
        [gmm.statistics(features[classes == number]) for number, gmm in enumerate(decoder.mixtures)]
    )
