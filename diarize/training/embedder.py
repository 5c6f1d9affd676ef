"""Training an ECAPA-TDNN to tell people apart, with an additive angular margin."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import roc_curve
from speechbrain.nnet.losses import AdditiveAngularMargin
from torch import Tensor, nn
from torch.nn import functional as F
from torchaudio.functional import resample

from diarize.audio import SAMPLE_RATE, read_audio
from diarize.corpus.cache import Cache
from diarize.embedding.ecapa import Ecapa, trainable
from diarize.embedding.ecapa_tdnn import EcapaTdnn
from diarize.errors import DataError, require
from diarize.resegmentation.vbx import Vbx
from diarize.training.augmentation import Augmenter, mask
from diarize.training.data import Labelled
from diarize.training.examples import total_error
from diarize.training.loop import Outcome, Task
from diarize.training.workshop import Workshop

logger = logging.getLogger(__name__)

_CROP = round(1.75 * SAMPLE_RATE)
_SHORTEST_SOLO = 0.5  # seconds
_SPEEDS = (8, 9, 10, 11, 12)  # in tenths; each makes a new person of a voice
_MARGIN, _SCALE = 0.2, 30
_MARGIN_RISE = 0.3  # share of the run
_VALIDATION_CROPS = 1000


@dataclass(frozen=True)
class Person:
    cache: Cache
    solos: list[tuple[Labelled, float, float]]

    @cached_property
    def durations(self) -> np.ndarray:
        return np.array([end - start for _, start, end in self.solos])

    def crop(self, length: int, random: Generator) -> np.ndarray:
        durations = self.durations
        recording, start, end = self.solos[
            random.choice(len(durations), p=durations / durations.sum())
        ]
        samples = self.cache.samples(recording.audio, recording.digest)
        solo = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        return np.resize(solo[random.integers(max(1, len(solo) - length)) :][:length], length)


def find_people(
    recordings: list[Labelled], cache: Cache, shared_names: bool, role: str
) -> list[Person]:
    solos = defaultdict(list)
    for recording in recordings:
        for speaker, regions in recording.solos().items():
            for start, end in regions[np.diff(regions)[:, 0] >= _SHORTEST_SOLO].tolist():
                solos[recording.person(speaker, shared_names)].append((recording, start, end))
    if len(solos) < 2:
        raise DataError(f"the {role} data hold fewer than two people talking alone; add recordings")
    return [Person(cache, own) for own in solos.values()]


class EmbedderTask(Task):
    measure = "EER"

    def __init__(
        self,
        embedder: Ecapa,
        training: list[Person],
        validation: list[Person],
        augmenter: Augmenter,
        batch: int,
        rate_share: float,
    ) -> None:
        super().__init__()
        self.embedder, self.people, self.validation = embedder, training, validation
        self.augmenter, self.batch, self.rate_share = augmenter, batch, rate_share
        self.network = embedder.network
        self.classes = nn.Linear(
            self.network.fc.out_features, len(training) * len(_SPEEDS), bias=False
        )
        self.chances = np.array([person.durations.sum() for person in training]) ** 0.75

    def rates(self) -> Iterable[tuple[nn.Module, float]]:
        return [(self.network, self.rate_share), (self.classes, 1.0)]

    def forward(self, random: Generator, done: float) -> dict[str, Tensor]:
        hardware = self.embedder.hardware
        people = random.choice(len(self.people), self.batch, p=self.chances / self.chances.sum())
        speeds = np.sort(random.integers(len(_SPEEDS), size=self.batch))
        crops = [
            self._crops(people[speeds == speed], _SPEEDS[speed], random)
            for speed in np.unique(speeds)
        ]
        features = mask(self.embedder.features(self.augmenter(torch.cat(crops), random)))
        with hardware.autocast():
            vectors = self.network(features).float()
        cosines = F.linear(F.normalize(vectors), F.normalize(self.classes.weight))
        targets = torch.as_tensor(people * len(_SPEEDS) + speeds, device=hardware.device)
        margin = AdditiveAngularMargin(_MARGIN * min(1, done / _MARGIN_RISE), _SCALE)
        return {
            "angular margin": F.cross_entropy(
                margin(cosines, F.one_hot(targets, cosines.shape[1])), targets
            )
        }

    @torch.no_grad()
    def validate(self) -> float:
        """The equal error rate, in percent, between crops of held-out speech."""
        random = np.random.default_rng(0)
        chosen = random.permutation(len(self.validation))[: _VALIDATION_CROPS // 10].repeat(10)
        crops = torch.from_numpy(
            np.stack([self.validation[i].crop(_CROP, random) for i in chosen])
        ).float()
        vectors = F.normalize(
            torch.cat([self.embedder(part) for part in crops.split(self.embedder.batch_size)])
        )
        one, other = np.triu_indices(len(chosen), 1)
        scores = (vectors @ vectors.T).cpu().numpy()[one, other]
        false_accepts, hits, _ = roc_curve(
            chosen[one] == chosen[other], scores, drop_intermediate=False
        )
        return 100 * float(np.maximum(false_accepts, 1 - hits).min())

    def _crops(self, people: np.ndarray, tenths: int, random: Generator) -> Tensor:
        crops = np.stack(
            [self.people[person].crop(_CROP * tenths // 10, random) for person in people]
        )
        return resample(
            torch.from_numpy(crops).to(self.embedder.hardware.device).float(), tenths, 10
        )


def train_embedder(workshop: Workshop) -> Outcome:
    settings, anew = workshop.settings, workshop.is_anew
    require(
        workshop.config.choices["clustering"] != "sharc_paper",
        "the published SHARC belongs to its embedder; train the embedder without preset=paper",
    )
    require(settings["batch"] >= 2, "training.batch must be at least 2")
    rate_share = workshop.rate_share(anew, of_new_network=("width",))
    pipeline = workshop.blueprint.build()
    earlier = trainable(pipeline.embedding)
    training, validation = workshop.split()
    people, strangers = (
        find_people(recordings, workshop.cache, settings["shared_names"], role)
        for recordings, role in ((training, "training"), (validation, "validation"))
    )
    rooms, noises = (list(map(read_audio, workshop.sounds(each))) for each in ("rooms", "noise"))
    augmenter = Augmenter(rooms, noises)
    workshop.seed()
    network = EcapaTdnn(settings["width"]) if anew else deepcopy(earlier.network)
    embedder = Ecapa("in training", network, workshop.blueprint.hardware)
    task = EmbedderTask(embedder, people, strangers, augmenter, settings["batch"], rate_share)
    outcome = workshop.fit(task)
    embedder.name_after_weights()
    trained = replace(pipeline, embedding=embedder.checked())
    if isinstance(vbx := pipeline.resegmentation, Vbx):  # a PLDA belongs to the earlier embedder
        trained = replace(trained, resegmentation=replace(vbx, plda=None))
    if outcome.is_gain and not anew:
        # An embedder can tell crops apart better and yet suit the later stages less.
        before, after = (
            total_error(each, workshop.examples(each, validation)).der
            for each in (pipeline, trained)
        )
        if after > before:
            logger.warning("the trained embedder raised DER from %.2f%% to %.2f%%", before, after)
            outcome = replace(outcome, after=outcome.before)
    workshop.publish(trained if anew or outcome.is_gain else pipeline)
    return outcome
