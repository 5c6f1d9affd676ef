"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Settings = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...",
        help="Settings; `diarize settings` lists them.",
        show_default=False,
    ),
]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder from diarize train or tune.")
]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda or cuda:N. Without it, a GPU if there is one.")
]
Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT... [KEY=VALUE]...",
        help="Audio or video files, folders, and settings; `diarize settings` lists those.",
    ),
]
Speakers = Annotated[int | None, typer.Option(metavar="N", help="How many people speak.")]
MinSpeakers = Annotated[int | None, typer.Option(metavar="N", help="At least so many.")]
MaxSpeakers = Annotated[int | None, typer.Option(metavar="N", help="At most so many.")]
Channel = Annotated[
    int | None, typer.Option(metavar="N", help="Use one channel (1 is left), not their average.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where results go.")]
DEFAULT_OUT = Path("diarize-out")
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="F,...",
        help="Any of rttm, json, csv, txt, srt, vtt, audacity, textgrid and html. "
        "Without it rttm, and txt too if there is a transcript.",
    ),
]
Transcript = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Put speakers on a transcript: a JSON, SRT, WebVTT or CTM file, or a folder.",
    ),
]
Exclusive = Annotated[
    bool, typer.Option("--exclusive", help="Write one speaker at a time, without overlap.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Spread recordings over a running Ray cluster."),
]


def with_device(settings: list[str] | None, device: str | None) -> list[str]:
    return [*(settings or []), *([f"device={device}"] if device else [])]
