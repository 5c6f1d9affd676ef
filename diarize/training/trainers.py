"""The ways of making a model. Each improves a part of a pipeline, and publishes it whole."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from diarize.building import Blueprint
from diarize.config import parse_overrides
from diarize.errors import require
from diarize.progress import Progress, no_progress
from diarize.training.loop import Outcome
from diarize.training.workshop import open_workshop

# By name, so that none pays for the libraries of another.
_TRAINERS = {
    "sharc": "diarize.training.sharc:train_sharc",
    "e2e": "diarize.training.e2e:train_end_to_end",
    "embedder": "diarize.training.embedder:train_embedder",
    "plda": "diarize.training.plda:train_plda",
    "tune": "diarize.training.tuning:tune",
}


def train(
    kind: str,
    data: str | Path,
    out: str | Path,
    *settings: str,
    model: str | Path | None = None,
    validation: str | Path | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Write a model folder. `kind` is sharc, e2e, embedder, plda or tune."""
    require(kind in _TRAINERS, f"{kind} cannot be trained; choose from {', '.join(_TRAINERS)}")
    blueprint = blueprint_for(kind, parse_overrides(settings), Path(model) if model else None)
    held_out = Path(validation) if validation else None
    with open_workshop(blueprint, Path(data), held_out, Path(out), progress) as workshop:
        return resolve_name(_TRAINERS[kind])(workshop)


def blueprint_for(kind: str, overrides: Mapping[str, str], model: Path | None = None) -> Blueprint:
    """With the settings of this trainer which, for SHARC, depend on the network."""
    require("training" not in overrides, "the command chooses the trainer; leave out training=")
    if kind in ("sharc", "e2e"):
        groups = {key: value for key, value in overrides.items() if key in ("preset", "clustering")}
        clustering = Blueprint.of(groups, model).config.choices["clustering"]
        require(
            clustering.startswith("sharc"),
            f"clustering={clustering} has nothing to train; use diarize tune",
        )
        kind += clustering.removeprefix("sharc")
    return Blueprint.of({**overrides, "training": kind}, model)
