"""`diarize link`: recordings to results whose labels hold across all of them."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from diarize.cli.console import progress_bars, stdout
from diarize.cli.failures import Failures
from diarize.cli.options import (
    DEFAULT_OUT,
    Channel,
    Cluster,
    Device,
    MaxSpeakers,
    MinSpeakers,
    Model,
    Out,
    Speakers,
)
from diarize.cli.run import split_arguments
from diarize.speaker_count import SpeakerCount

logger = logging.getLogger(__name__)


def link(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT]... [KEY=VALUE]...",
            help="As for diarize run. With none, the files in --out are brought up to date.",
            show_default=False,
        ),
    ] = None,
    out: Out = DEFAULT_OUT,
    again: Annotated[
        bool, typer.Option("--again", help="Diarize these recordings anew, even removed ones.")
    ] = False,
    speakers: Speakers = None,
    min_speakers: MinSpeakers = None,
    max_speakers: MaxSpeakers = None,
    channel: Channel = None,
    model: Model = None,
    device: Device = None,
    cluster: Cluster = None,
) -> None:
    """Give each person one label across recordings. A table tells who appears where."""
    from diarize.linking.archive import TABLE, Archive
    from diarize.linking.index import split_settings

    counts = {"speakers": speakers, "min_speakers": min_speakers, "max_speakers": max_speakers}
    SpeakerCount.of(*counts.values())
    inputs, given = split_arguments(arguments) if arguments else ([], [])
    settings, of_linking = split_settings(given)
    options = _deciding(settings, model, channel=channel, **counts)
    failures = Failures()
    archive = Archive(out, failures, failures.find(inputs), of_linking)
    with progress_bars() as progress:
        wanted = archive.claim(options, again, progress)
        named = {each for each in settings if each.startswith("embedding")}
        if wanted or named - {f"embedding={archive.embedder}"}:  # another embedder is refused
            from diarize.engines import start_engine

            where = {"device": device, "cluster": cluster if wanted else None}
            with start_engine(settings, model=model, embedder=archive.embedder, **where) as engine:
                archive.diarize(wanted, engine, progress, channel=channel, **counts)
    people = archive.write()

    stdout.print(
        f"{archive.fresh} diarized, {archive.known} already in the index"
        + (f" ({archive.removed} removed, and so left out)" if archive.removed else "")
        + (f", {failures.count} failed" if failures.count else "")
    )
    if archive.unchanged:
        logger.warning(
            "only --again applies the options to %d that 0.2.0 diarized, or that lost a speaker "
            "to `speakers remove` or `merge`; it brings that speaker back",
            archive.unchanged,
        )
    recurring = sum(len(speaker.seconds) > 1 for speaker in people)
    stdout.print(
        f"{len(people)} speaker{'s' * (len(people) != 1)}, "
        f"{recurring} in more than one recording -> {out / TABLE}"
    )
    failures.exit_if_any()


def _deciding(settings: list[str], model: Path | None, **options: int | None) -> dict[str, Any]:
    """What was given that can change a result. The index itself holds the embedder fixed."""
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    for key, _, value in (each.partition("=") for each in settings):
        if key.partition(".")[0] not in ("embedding", "device", "precision"):
            given[key] = value
    if model:
        from diarize.model_folder import ModelFolder

        folder = ModelFolder.read(model)  # whose weights are named by their content
        given["model"] = (folder.choices, folder.settings, folder.domains)
    return given
