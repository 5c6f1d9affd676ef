"""`diarize speakers`: look into a speaker index, and correct it."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from diarize.cli.console import stdout
from diarize.cli.failures import Failures
from diarize.cli.options import Channel, Device, Model
from diarize.cli.run import split_arguments
from diarize.errors import DiarizeError, require

if TYPE_CHECKING:
    from diarize.linking import SpeakerIndex

JSON_VERSION = 1

Index = Annotated[
    Path, typer.Option(metavar="FILE", help="The index, such as diarize-out/speakers.db.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="In quotes if it has spaces.")]

speakers = typer.Typer(
    help="List, name, merge and remove the speakers of an index.", no_args_is_help=True
)


@speakers.command("list")
def list_speakers(
    index: Index,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with each recording.")
    ] = False,
) -> None:
    """Show who is in the index. Those who talk most come first."""
    people = _open(index).speakers()
    if as_json:
        print(json.dumps({"version": JSON_VERSION, "speakers": [*map(asdict, people)]}, indent=2))
        return
    table = Table(box=box.SIMPLE, show_edge=False)
    for heading in ("Label", "Name", "Recordings", "Seconds", "Talks most in"):
        is_number = heading in ("Recordings", "Seconds")
        table.add_column(heading, justify="right" if is_number else "left", overflow="fold")
    for speaker in people:
        seconds = speaker.seconds
        most = max(seconds, key=seconds.__getitem__, default="")
        table.add_row(
            speaker.label, speaker.name, str(len(seconds)), f"{sum(seconds.values()):.0f}", most
        )
    stdout.print(table)


@speakers.command()
def enrol(
    name: Name,
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="SAMPLE... [KEY=VALUE]...",
            help="Recordings of that person alone, 10 s or more; or their label in the index.",
        ),
    ],
    index: Index,
    count: Annotated[
        int | None,
        typer.Option("--speakers", metavar="1", help="Vouch that a sample has only one voice."),
    ] = None,
    channel: Channel = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Name a person from samples of their voice or from their label. A missing index is made."""
    from diarize.linking import names
    from diarize.linking.index import split_settings

    name = names.tidy(name)
    if len(arguments) == 1 and names.number_in(arguments[0]) and not Path(arguments[0]).exists():
        rename(arguments[0], name, index)
        return
    inputs, given = split_arguments(arguments)
    settings, of_linking = split_settings(given)
    failures = Failures()
    samples = failures.find(inputs)
    opened = _open(index, *of_linking, create=True)

    from diarize.engines import start_engine

    with start_engine(settings, model=model, device=device, embedder=opened.embedder) as engine:
        opened.check_embedder(engine.embedder)
        for sample, result in engine.batch(samples, speakers=count, channel=channel):
            if isinstance(result, DiarizeError):
                failures(result)
                continue
            try:
                stdout.print(f"{sample.path}: {opened.enrol(name, result)} is {name}")
            except DiarizeError as error:
                failures(f"{sample.path}: {error}")
    _update_folder(index, failures)


@speakers.command()
def rename(
    speaker: Annotated[str, typer.Argument(metavar="SPEAKER", help="A label or a name.")],
    name: Name,
    index: Index,
) -> None:
    """Give a speaker a name, or another one."""
    _open(index).rename(speaker, name)
    stdout.print(f"{speaker} is now {name}")
    _update_folder(index, Failures())


@speakers.command()
def merge(
    people: Annotated[
        list[str], typer.Argument(metavar="SPEAKER SPEAKER...", help="Labels or names.")
    ],
    index: Index,
) -> None:
    """Make one person of several. They get the first one's label and the first name among them."""
    _open(index).merge(*people)
    stdout.print(f"{' and '.join(people)} are now one")
    _update_folder(index, Failures())


@speakers.command()
def remove(
    index: Index,
    people: Annotated[
        list[str] | None, typer.Argument(metavar="[SPEAKER]...", help="Labels or names.")
    ] = None,
    recording: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A recording, by its name in the output folder."),
    ] = None,
) -> None:
    """Erase speakers or recordings from the index for good."""
    people, recording = people or [], recording or []
    require(bool(people or recording), "name a speaker to remove, or a --recording")
    _open(index).remove(*people, recordings=recording)
    stdout.print(f"removed {', '.join([*people, *recording])}")
    _update_folder(index, Failures())


def _update_folder(index: Path, failures: Failures) -> None:
    """Carry a change into the files that `diarize link` wrote, lest a removed name stay there."""
    from diarize.linking.archive import Archive, folder_of

    if folder := folder_of(index):
        Archive(folder, failures).write()
        stdout.print(f"updated the RTTM files and the table in {folder}")
    failures.exit_if_any()


def _open(path: Path, *settings: str, create: bool = False) -> SpeakerIndex:
    from diarize.linking import SpeakerIndex

    return SpeakerIndex(path, *settings, create=create)
