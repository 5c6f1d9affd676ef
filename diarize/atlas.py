"""The kinds of audio in an archive: frames are words, half minutes documents, domains topics.

After Doulaty, Saz and Hain, "Unsupervised Domain Discovery using Latent Dirichlet Allocation for
Acoustic Modelling in Speech Recognition".
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from diarize.acoustics import surroundings
from diarize.acoustics.codebook import quantise
from diarize.acoustics.mfcc import FRAME, mfcc
from diarize.acoustics.topics import infer_topics
from diarize.arrays import Floats
from diarize.audio import Audio
from diarize.config import Config
from diarize.segmentation.gmm import COEFFICIENTS, ClassDecoder, class_features
from diarize.weights.storage import pack_weights, read_weights

_STRIDE = 4  # frames; the features change slowly
WORD = _STRIDE * FRAME  # seconds
LEAST_SPEECH = 5.0  # seconds from which a domain can be told
_DOCUMENT = 30.0  # seconds
_MAJORITY = 0.5
# Of `class_features`: the level, the spectrum's outline, the level's slope and the liveliness.
# Finer detail tells voices and sounds apart, and would make domains of them.
_COARSE = [0, 1, 2, 3, 4, COEFFICIENTS, -2, -1]


def speech_frames(blocks: Iterable[Audio]) -> Floats:
    """The features of a recording's speech, a row for each word, in half precision."""
    parts = []
    for audio in blocks:
        cepstra = mfcc(audio, surroundings.COEFFICIENTS)
        is_speech = _detector().classify(cepstra[:, :COEFFICIENTS]) > 0
        own = class_features(cepstra[:, :COEFFICIENTS])
        around = surroundings.surroundings(cepstra, own[:, 0], own[:, COEFFICIENTS])
        parts.append(np.c_[own[:, _COARSE], around][is_speech][::_STRIDE].astype(np.float16))
    return np.concatenate(parts)


@cache
def _detector() -> ClassDecoder:
    """The same for every pipeline, and cheap beside any of them."""
    config = Config.compose({"segmentation": "gmm"})
    return config.build("segmentation")


@dataclass(frozen=True)
class Placement:
    mixture: Floats  # (domains,), shares of the speech rather than probabilities
    seconds: float  # of speech
    strangeness: float  # above 1 for audio unlike anything in the archive

    @property
    def domain(self) -> int | None:
        """The largest part of the mixture, if there is speech enough to tell."""
        return int(self.mixture.argmax()) if self.seconds >= LEAST_SPEECH else None

    @property
    def doubt(self) -> str | None:
        """Why no domain's model should be used, if none should."""
        if self.domain is None:
            return "has too little speech to place"
        if self.strangeness > 1:
            return "is unlike anything in the archive"
        return "lies between domains" if self.mixture.max() < _MAJORITY else None

    @property
    def route(self) -> int | None:
        """The domain whose model to use, or None for the pooled one."""
        return None if self.doubt else self.domain


@dataclass(frozen=True)
class Vocabulary:
    mean: Floats
    spread: Floats
    codebook: Floats  # (words, features), of standardised frames

    def documents(self, frames: Floats) -> tuple[Floats, float]:
        """Word counts, (documents, words), and the mean squared error of putting frames so."""
        words, errors = quantise((frames - self.mean) / self.spread, self.codebook)
        parts = np.array_split(words, max(round(len(words) * WORD / _DOCUMENT), 1))
        counts = [np.bincount(each, minlength=len(self.codebook)) for each in parts]
        return np.array(counts, np.float32), float(errors.sum() / max(len(errors), 1))


@dataclass(frozen=True)
class Atlas:
    vocabulary: Vocabulary
    topics: Floats  # (domains, words), Dirichlet parameters
    largest_error: float  # of quantisation, in audio that counts as familiar

    @classmethod
    def read(cls, path: Path) -> "Atlas":
        tensors, details = read_weights(path, "domains")
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        topics = arrays.pop("topics")
        return cls(Vocabulary(**arrays), topics, details["largest_error"])

    def pack(self) -> bytes:
        arrays = {**asdict(self.vocabulary), "topics": self.topics}
        tensors = {name: torch.tensor(array).float() for name, array in arrays.items()}
        return pack_weights("domains", tensors, largest_error=self.largest_error)

    def place(self, frames: Floats) -> Placement:
        counts, error = self.vocabulary.documents(frames)
        mass = infer_topics(counts, self.topics).sum(0, np.float64)
        return Placement(mass / mass.sum(), len(frames) * WORD, error / self.largest_error)

    def route(self, audio: Audio) -> int | None:
        return self.place(speech_frames([audio])).route
