"""`diarize train` and `diarize tune`: labelled recordings to a model folder."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from diarize.cli.console import progress_bars, stdout
from diarize.cli.options import Device, Model, Settings, with_device

Data = Annotated[
    Path, typer.Option(metavar="DIR", help="Recordings with same-named .rttm (and .uem) files.")
]
Out = Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")]


class Part(StrEnum):
    SHARC = "sharc"
    E2E = "e2e"
    EMBEDDER = "embedder"
    PLDA = "plda"


def train(
    part: Annotated[Part, typer.Argument(help="What to train; e2e is SHARC with the embedder.")],
    data: Data,
    out: Out,
    settings: Settings = None,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Data to choose by. Without it, a fifth of --data."),
    ] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Train one part of the pipeline on labelled recordings. A stopped run goes on where it was."""
    _make_model(part.value, data, out, with_device(settings, device), model, validation)


def tune(
    data: Data, out: Out, settings: Settings = None, model: Model = None, device: Device = None
) -> None:
    """Search for the settings that suit labelled recordings."""
    _make_model("tune", data, out, with_device(settings, device), model, None)


def _make_model(
    kind: str,
    data: Path,
    out: Path,
    settings: list[str],
    model: Path | None,
    validation: Path | None,
) -> None:
    from diarize.training import trainers

    with progress_bars() as progress:
        outcome = trainers.train(
            kind, data, out, *settings, model=model, validation=validation, progress=progress
        )
    if os.environ.get("RANK", "0") == "0":
        where = "on the tuning data" if kind == "tune" else "in validation"
        stdout.print(
            f"{outcome.measure} {where}: {outcome.before:.2f}% before, {outcome.after:.2f}% after"
        )
        if not outcome.is_gain:
            stdout.print("Nothing was clearly better, so the model is the one that it started as.")
        stdout.print(f"Use it with: diarize run INPUT --model {shlex.quote(str(out))}")
