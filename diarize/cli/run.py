"""`diarize run`: recordings to results."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from diarize.cli.console import progress_bars
from diarize.cli.options import (
    DEFAULT_OUT,
    Channel,
    Cluster,
    Device,
    Exclusive,
    Formats,
    Inputs,
    MaxSpeakers,
    MinSpeakers,
    Model,
    Out,
    Speakers,
    Transcript,
)
from diarize.errors import require
from diarize.speaker_count import SpeakerCount

_SETTING = re.compile(r"[+~]*[\w.-]+=")


def run(
    arguments: Inputs,
    out: Out = DEFAULT_OUT,
    formats: Formats = None,
    transcript: Transcript = None,
    speakers: Speakers = None,
    min_speakers: MinSpeakers = None,
    max_speakers: MaxSpeakers = None,
    channel: Channel = None,
    speech: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Known speech regions: an RTTM file or a folder."),
    ] = None,
    exclusive: Exclusive = False,
    voiceprints: Annotated[
        bool,
        typer.Option(
            "--voiceprints", help="Add voice embeddings to the JSON. They are personal data."
        ),
    ] = False,
    index: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Name the speakers who have a name in this index."),
    ] = None,
    model: Model = None,
    device: Device = None,
    cluster: Cluster = None,
) -> None:
    """Tell who spoke when in each recording. A run that was stopped goes on where it left off."""
    from diarize.cli.outcomes import choose_outputs, report_outcomes, usable
    from diarize.corpus.batch import Batch, Revision
    from diarize.corpus.inputs import find_recordings
    from diarize.linking.index import SpeakerIndex, split_settings

    counts = {"speakers": speakers, "min_speakers": min_speakers, "max_speakers": max_speakers}
    SpeakerCount.of(*counts.values())
    outputs = choose_outputs(formats, transcript, exclusive, voiceprints)
    inputs, settings = split_arguments(arguments)
    settings, of_linking = split_settings(settings)
    require(bool(index) or not of_linking, "settings of linking need --index, or diarize link")
    known = SpeakerIndex(index, *of_linking) if index else None
    recordings, failed = usable(*find_recordings(inputs))
    given = {"speech": speech, "transcript": transcript}
    batch = Batch(recordings, out, outputs, counts=counts, channel=channel, **given)

    from diarize.engines import start_engine

    embedder = (known.embedder if known else None) or batch.folder.embedder
    with (
        start_engine(
            settings, model=model, device=device, cluster=cluster, embedder=embedder
        ) as engine,
        progress_bars() as progress,
    ):
        naming = Revision()
        if known:
            known.check_embedder(engine.embedder)
            naming = Revision(known.fingerprint, known.recogniser())
        report_outcomes(batch.run(engine, progress, naming), len(recordings), failed)


def split_arguments(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """Inputs and settings. A file may have `=` in its name."""
    settings = [each for each in arguments if _SETTING.match(each) and not os.path.exists(each)]  # noqa: PTH110
    inputs = [Path(each) for each in arguments if each not in settings]
    require(bool(inputs), "there is nothing to diarize; name a file or a folder")
    return inputs, settings
