"""Training SHARC on fixed vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch_geometric.data import Batch

from diarize.arrays import unit
from diarize.clustering.sharc import Sharc
from diarize.clustering.sharc.relation_network import RelationNetwork
from diarize.clustering.sharc.vector_network import VectorNetwork
from diarize.errors import DataError, require
from diarize.pipeline import Pipeline
from diarize.training.distortion import distort, repeat
from diarize.training.examples import Example, total_error
from diarize.training.loop import Outcome, Task
from diarize.training.plda import plda_of
from diarize.training.sharc_loss import own_merges, sharc_losses, training_graphs, true_merges
from diarize.training.workshop import Workshop

_FEWEST_PIECES = 4
_REPEATED = 0.15  # share of the distorted recordings
_MOST_REPEATED_PIECES = 1500
_NOISE_WEIGHT = 0.2  # of a piece in which nobody talks


@dataclass(frozen=True)
class Lessons:
    """How the graphs of a batch are drawn."""

    recordings: int
    shortest: float
    longest: float
    distortion: float
    as_published: bool

    def __post_init__(self) -> None:
        require(self.recordings >= 1, "training.lessons.recordings must be at least 1")
        require(
            0 < self.shortest <= self.longest,
            "training.lessons.shortest must be above 0 and at most the longest",
        )


class SharcTask(Task):
    measure = "DER"

    def __init__(
        self,
        pipeline: Pipeline,
        training: list[Example],
        validation: list[Example],
        lessons: Lessons,
        rate_share: float,
    ) -> None:
        super().__init__()
        self.pipeline, self.validation, self.lessons, self.rate_share = (
            pipeline,
            validation,
            lessons,
            rate_share,
        )
        self.sharc: Sharc = pipeline.clustering  # type: ignore[assignment]
        self.network = self.sharc.network
        prepared = (
            e.without_overlap() if lessons.as_published else _with_noise_labelled(e)
            for e in training
            if e.truth.any()
        )
        self.examples = [example for example in prepared if len(example.voices) >= _FEWEST_PIECES]
        if not self.examples:
            raise DataError("the training data hold too little labelled speech; add recordings")
        # A long recording holds more lessons, but they are alike.
        self.chances = np.sqrt([len(example.voices) for example in self.examples])

    def rates(self) -> Iterable[tuple[nn.Module, float]]:
        return [(self.network, self.rate_share)]

    def forward(self, random: Generator, done: float) -> dict[str, Tensor]:
        teacher = true_merges if self.lessons.as_published else own_merges
        graphs = []
        for number in random.choice(
            len(self.examples), self.lessons.recordings, p=self.chances / self.chances.sum()
        ):
            heard, vectors = self.hear(self._stretch(self.examples[number], random), random)
            graphs += training_graphs(
                self.sharc, heard.voices, vectors, vectors.new_tensor(heard.truth), teacher
            )
        batch, hardware = Batch.from_data_list(graphs), self.sharc.hardware
        # These matrices are too small for reduced precision to pay on a CPU.
        with replace(
            hardware, bfloat16=hardware.bfloat16 and hardware.device.type == "cuda"
        ).autocast():
            logits = self.network(batch)
        return sharc_losses(batch, logits.float())

    def hear(self, example: Example, random: Generator) -> tuple[Example, Tensor]:
        """The example as the network is to see it, and its vectors."""
        if random.random() < self.lessons.distortion:
            voices, truth = distort(example.voices, example.truth, random), example.truth
            if random.random() < _REPEATED and (most := _MOST_REPEATED_PIECES // len(voices)) > 1:
                times = round(most ** random.random())
                voices, truth = repeat(voices, times, random), np.tile(truth, (times, 1))
            example = replace(example, voices=voices, truth=truth)
        return example, torch.as_tensor(example.voices.vectors, device=self.sharc.hardware.device)

    def validate(self) -> float:
        return total_error(self.pipeline, self.validation).der

    def _stretch(self, example: Example, random: Generator) -> Example:
        """Choose consecutive pieces that hold a random amount of speech."""
        pieces = example.voices.pieces
        seconds = np.exp(random.uniform(*np.log([self.lessons.shortest, self.lessons.longest])))
        size = int(np.clip(seconds / pieces.durations.mean(), _FEWEST_PIECES, len(pieces)))
        place = pieces.starts.argsort().argsort() - random.integers(len(pieces) - size + 1)
        return example.select((place >= 0) & (place < size))


def _with_noise_labelled(example: Example) -> Example:
    """A cough or a door should join the speaker that it resembles, rather than become one."""
    truth, voices = example.truth.copy(), example.voices
    noise = np.flatnonzero(~truth.any(1))
    resemblance = voices.vectors[noise] @ unit(truth.T @ voices.vectors).T
    truth[noise, np.where(truth.any(0), resemblance, -1).argmax(1)] = (
        _NOISE_WEIGHT * voices.pieces.durations[noise]
    )
    return replace(example, truth=truth)


def train_sharc(workshop: Workshop) -> Outcome:
    config, blueprint = workshop.config, workshop.blueprint
    published = config.choices["clustering"] == "sharc_paper"
    anew = workshop.is_anew
    rate_share = workshop.rate_share(anew, of_new_network=("width", "rounds", "similarity"))
    lessons = config.build("training.lessons")
    pipeline = blueprint.build(clustering=None) if anew else blueprint.build()
    training, validation = (workshop.examples(pipeline, each) for each in workshop.split())
    if anew:
        workshop.seed()
        network = _vector_network(workshop, training) if published else _relation_network(workshop)
        sharc = config.build("clustering", hardware=blueprint.hardware, network=network)
        pipeline = replace(pipeline, clustering=sharc)
    outcome = workshop.fit(SharcTask(pipeline, training, validation, lessons, rate_share))
    workshop.publish(pipeline)
    return outcome


def _relation_network(workshop: Workshop) -> RelationNetwork:
    require(workshop.settings["rounds"] >= 0, "training.rounds cannot be negative")
    return RelationNetwork(workshop.settings["width"], workshop.settings["rounds"])


def _vector_network(workshop: Workshop, examples: list[Example]) -> VectorNetwork:
    similarity = workshop.settings["similarity"]
    require(similarity in ("plda", "cosine"), "training.similarity must be plda or cosine")
    plda = plda_of(examples, workshop.settings) if similarity == "plda" else None
    voices = max((example.voices for example in examples), key=len)
    network = VectorNetwork(
        voices.embedder,
        voices.vectors.shape[1],
        workshop.settings["width"],
        len(plda.phi) if plda else 0,
    )
    network.plda.load_state_dict(plda.tensors() if plda else {})
    return network
