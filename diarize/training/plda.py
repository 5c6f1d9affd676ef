"""Training a PLDA for VBx on labelled recordings."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from diarize.acoustics.plda import Plda
from diarize.arrays import renumber
from diarize.errors import DataError, SettingError, require
from diarize.pipeline import Pipeline
from diarize.resegmentation.vbx import Vbx
from diarize.training.examples import Example, total_error
from diarize.training.loop import Outcome
from diarize.training.plda_fitting import fit_plda
from diarize.training.workshop import Workshop

_WEIGHTS = ("evidence", "regularisation")
_FACTORS = (1, 0.5, 2)


def train_plda(workshop: Workshop) -> Outcome:
    pipeline = workshop.blueprint.build()
    if not isinstance(vbx := pipeline.resegmentation, Vbx):
        raise SettingError("a PLDA is for resegmentation=vbx; leave out the other choice")
    training, validation = (workshop.examples(pipeline, each) for each in workshop.split())
    plda = plda_of(training, workshop.settings)

    def with_plda(weights: Mapping[str, float]) -> Pipeline:
        changed = replace(vbx, **weights)  # type: ignore[arg-type]
        changed.fitted = plda
        return replace(pipeline, resegmentation=changed)

    # VBx's weights suit the space that they were chosen in, so validation chooses them anew.
    free = [
        name for name in _WEIGHTS if f"resegmentation.{name}" not in workshop.blueprint.overrides
    ]
    options = [
        {name: getattr(vbx, name) * factor for name, factor in zip(free, factors, strict=True)}
        for factors in product(_FACTORS, repeat=len(free))
    ]
    errors = [total_error(with_plda(weights), validation).der for weights in options]
    before = total_error(pipeline, validation).der
    if min(errors) >= before - workshop.margin:
        workshop.publish(pipeline)
        return Outcome("DER", before, before)
    best = options[np.argmin(errors)]
    changes = {f"resegmentation.{name}": value for name, value in best.items()}
    workshop.publish(with_plda(best), workshop.config.changed(changes))
    return Outcome("DER", before, min(errors))


def plda_of(examples: list[Example], settings: Mapping[str, Any]) -> Plda:
    """Fitted to the pieces in which one person talks alone."""
    dimension, shrinkage = settings["plda.dimension"], settings["plda.shrinkage"]
    require(dimension >= 2, "training.plda.dimension must be at least 2")
    require(0 < shrinkage <= 1, "training.plda.shrinkage must be above 0 and at most 1")
    clean = [solo for example in examples if len((solo := example.without_overlap()).voices)]
    people: list[str] = []
    for example in clean:
        speakers = np.array(example.recording.reference.speakers)[example.truth.argmax(1)]
        people += (example.recording.person(each, settings["shared_names"]) for each in speakers)
    if len(set(people)) < 2 or len(people) < 2 * len(set(people)):
        raise DataError(
            "a PLDA needs two or more people, each heard for several seconds; add recordings"
        )
    vectors = np.concatenate([example.voices.vectors for example in clean])
    # Fewer people than dimensions say little about the directions in which voices differ.
    shrinkage = max(shrinkage, vectors.shape[1] / (vectors.shape[1] + len(set(people))))
    return fit_plda(
        vectors, renumber(np.array(people)), clean[0].voices.embedder, dimension, shrinkage
    )
