"""`diarize domains`: the kinds of audio in an archive, and a model for each."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from diarize.cli.console import progress_bars, stdout
from diarize.cli.failures import Failures
from diarize.cli.options import Device, Inputs, Model, with_device
from diarize.cli.run import split_arguments

domains = typer.Typer(
    help="Find the kinds of audio in an archive, and adapt to each.", no_args_is_help=True
)


@domains.command()
def fit(
    arguments: Inputs,
    count: Annotated[
        int, typer.Option("--domains", metavar="K", help="How many kinds of audio to find.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    model: Model = None,
    device: Device = None,
) -> None:
    """Find domains, with no labels. With RTTM files beside the audio, adapt to each too."""
    inputs, settings = split_arguments(arguments)
    failures = Failures()
    recordings = failures.find(inputs)

    from diarize.domains.archive import REPORTS, fit_domains

    with progress_bars() as progress:
        summary = fit_domains(
            recordings,
            count,
            out,
            *with_device(settings, device),
            model=model,
            on_error=failures,
            progress=progress,
        )
    stdout.print(summary, end="")
    stdout.print(f"-> {', '.join(str(out / name) for name in REPORTS)}")
    stdout.print(f"Use it with: diarize run INPUT --model {shlex.quote(str(out))}")
    failures.exit_if_any()


@domains.command()
def assign(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Audio or video files, and folders.")
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="A folder from diarize domains fit.")],
) -> None:
    """Print the domain and the mixture of each recording, as CSV."""
    failures = Failures()
    recordings = failures.find(inputs)

    from diarize.domains.placing import place, read_atlas
    from diarize.domains.report import table

    atlas = read_atlas(model)
    with progress_bars() as progress:
        for line in table(place(recordings, atlas, failures, progress), len(atlas.topics)):
            print(line, end="")  # Rich would change the tabs in a name
    failures.exit_if_any()
