"""`diarize export`: saved results to other formats."""

from pathlib import Path
from typing import Annotated

import typer

from diarize.cli.options import DEFAULT_OUT, Exclusive, Formats, Out, Transcript


def export(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT...", help="JSON or RTTM files, or folders of them."),
    ],
    out: Out = DEFAULT_OUT,
    formats: Formats = None,
    transcript: Transcript = None,
    audio: Annotated[
        Path | None, typer.Option(help="The recording, or a folder of them, for an HTML page.")
    ] = None,
    exclusive: Exclusive = False,
    voiceprints: Annotated[
        bool, typer.Option("--voiceprints", help="Keep the voice embeddings that a JSON has.")
    ] = False,
) -> None:
    """Write saved results in other formats, or with a transcript."""
    from diarize.cli.outcomes import choose_outputs, report_outcomes, usable
    from diarize.corpus.exporting import export_results
    from diarize.corpus.saved import find_results

    outputs = choose_outputs(formats, transcript, exclusive, voiceprints)
    results, failed = usable(*find_results(inputs))
    report_outcomes(export_results(results, out, outputs, transcript, audio), len(results), failed)
