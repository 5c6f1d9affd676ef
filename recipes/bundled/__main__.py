"""Train the bundled models from a folder of open data, and put them in `diarize/weights`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from safetensors.torch import load_file, save

from diarize import Diarizer, weights
from diarize.building import Blueprint
from diarize.cli.console import progress_bars
from diarize.config import parse_overrides
from diarize.corpus.cache import Cache
from diarize.embedding.ecapa_tdnn import to_speechbrain
from diarize.files import fingerprint, write_atomically
from diarize.training.data import read_data
from diarize.training.examples import Listener
from diarize.training.sources import read_voices
from diarize.training.trainers import train
from recipes import command
from recipes.bundled import review, segmentation
from recipes.bundled.gmm import train_gmm
from recipes.bundled.simulate import read_sources, simulate, write_voices

FROM_SCRATCH = ("embedding=compact", "training.scratch=true")
# The threshold shapes the training graphs, so it is pinned here.
SHARC_SETTINGS = (
    "training.loop.steps=8000",
    "training.loop.validations=1",
    "clustering.threshold=0.5",
)
# Taught on cautious merges, the review trusts small clusters too much for real speech.
REVIEW_SETTINGS = ("embedding=compact", "clustering.final_caution=1")
EMBEDDER_SETTINGS = ("training.loop.steps=16277", "training.batch=512")


def train_embedder(data: Path, work: Path, settings: list[str]) -> bytes:
    """The compact ECAPA, in half precision and in SpeechBrain's layout."""
    write_voices(data, "embedder", work / "embedder-voices")
    write_voices(data, "backend", work / "backend-voices")
    sounds = (f"training.rooms={data / 'rooms'}", f"training.noise={data / 'noise'}")
    trained = fit(
        "embedder",
        work / "embedder-voices",
        work / "backend-voices",
        [*EMBEDDER_SETTINGS, *sounds, *settings],
    )
    like = load_file(weights.COMPACT_ECAPA)
    state = to_speechbrain(trained.pipeline.embedding.network.cpu(), like)
    return save({name: tensor.to(like[name].dtype).contiguous() for name, tensor in state.items()})


def train_segmentation(data: Path, work: Path, settings: list[str]) -> bytes:
    """On the embedder's voices, so that SHARC's are new to both networks."""
    sources = replace(read_sources(data), voices=read_voices(data / "speech", "embedder"))
    hardware = Blueprint.of(parse_overrides(settings)).hardware
    with progress_bars() as progress:
        return segmentation.adapt(sources, work / "segmentation", hardware, progress)


def train_sharc(data: Path, work: Path, settings: list[str]) -> bytes:
    trained = fit("sharc", *simulate(data, work), [*SHARC_SETTINGS, *settings])
    return trained.pipeline.clustering.pack()


def train_review(data: Path, work: Path, settings: list[str]) -> bytes:
    diarizer, cache = Diarizer(*REVIEW_SETTINGS, *settings), Cache.at(None)
    listen = Listener(diarizer.pipeline, diarizer.blueprint.config, cache, given_speech=False)
    run = work / "review" / fingerprint(diarizer.blueprint.fingerprint, review.LOOP)
    with progress_bars() as progress:
        sets = (listen(each, progress) for each in read_data(simulate(data, work), cache, progress))
        return review.train(diarizer.pipeline, *sets, run, progress)


def fit(kind: str, training: Path, validation: Path, settings: list[str]) -> Diarizer:
    out = training.with_name(kind)
    with progress_bars() as progress:
        outcome = train(
            kind, training, out, *FROM_SCRATCH, *settings, validation=validation, progress=progress
        )
    print(f"{outcome.measure} in validation: {outcome.after:.2f}%")
    return Diarizer(model=out)


TRAINERS = {
    "embedder": (train_embedder, weights.COMPACT_ECAPA),
    "segmentation": (train_segmentation, weights.SEGMENTATION),
    "sharc": (train_sharc, weights.SHARC),
    "review": (train_review, weights.REVIEW),
    "gmm": (lambda data, *_: train_gmm(data), weights.GMM),
}
Model = StrEnum("Model", list(TRAINERS))


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    model: Annotated[Model, typer.Option(help="The one to train.")] = Model.sharc,
    work: Path = Path("exp/bundled"),
    out: Path = weights.SHARC.parent,
) -> None:
    trainer, file = TRAINERS[model]
    write_atomically(out / file.name, trainer(data, work, settings or []))
    print(f"Wrote {out / file.name}")


if __name__ == "__main__":
    command.run(main)
