"""Fitting the five Gaussian mixtures of `segmentation=gmm`.

Each conversation is simulated with voices of one sex and in one band, so every frame's class is
known. The voices that are kept for validation take no part.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator

from diarize.acoustics.gmm import Gmm
from diarize.acoustics.mfcc import mfcc
from diarize.arrays import Floats, Integers
from diarize.audio import SAMPLE_RATE, Audio, convert_audio
from diarize.segmentation.gmm import (
    CLASSES,
    COEFFICIENTS,
    class_features,
    covered,
    pack_mixtures,
)
from diarize.training.simulation import Simulator
from diarize.training.sources import Sources
from recipes.bundled.simulate import read_sources, split_voices

_CONVERSATIONS = 100  # for each class of speech
_FRAMES = 80_000  # for each class
_COMPONENTS = 64
_ITERATIONS = 30
_NOISE_ALONE = 500  # frames of each noise, heard with no speech to set the level


def train_gmm(data: Path) -> bytes:
    random = np.random.default_rng(0)
    labelled = _labelled_frames(split_voices(read_sources(data))[0], random)
    features, classes = map(np.concatenate, zip(*labelled, strict=True))
    samples = (random.permutation(features[classes == each]) for each in range(len(CLASSES)))
    return pack_mixtures([Gmm.fit(each[:_FRAMES], _COMPONENTS, _ITERATIONS) for each in samples])


def _labelled_frames(sources: Sources, random: Generator) -> Iterator[tuple[Floats, Integers]]:
    for number, (is_narrow, sex) in enumerate(product((False, True), "mf"), start=1):
        simulator = Simulator(
            replace(sources, voices=[each for each in sources.voices if each.kin[-1] == sex]),
            durations=(20, 30),
            speeds=(0.95, 1, 1.05),
            telephone=is_narrow,
            noise_levels=(5, 50),
        )
        for _ in range(_CONVERSATIONS):
            audio, reference = simulator(random)
            if is_narrow and random.random() < 0.5:
                audio = _through_8_khz(audio)
            features = class_features(mfcc(audio, COEFFICIENTS))
            spans = np.array([(turn.start, turn.end) for turn in reference.turns])
            yield features, number * covered(spans, len(features))
    for noise in sources.noises:
        features = class_features(mfcc(noise, COEFFICIENTS))
        chosen = random.permutation(features)[:_NOISE_ALONE]
        yield chosen, np.zeros(len(chosen), np.int64)


def _through_8_khz(audio: Audio) -> Audio:
    """A telephone's file has nothing at all above 4 kHz, where a filter leaves a little."""
    return convert_audio(convert_audio(audio, 2 * SAMPLE_RATE), SAMPLE_RATE // 2)[: len(audio)]
