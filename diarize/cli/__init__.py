"""The `diarize` command. Its modules import torch late, so that `--help` answers at once."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from diarize.cli.console import report_error, show_notes
from diarize.cli.domains import domains
from diarize.cli.download import download
from diarize.cli.export import export
from diarize.cli.link import link
from diarize.cli.run import run
from diarize.cli.score import score
from diarize.cli.settings import settings
from diarize.cli.speakers import speakers
from diarize.cli.train import train, tune
from diarize.errors import DiarizeError

app = typer.Typer(
    help="Tell who spoke when.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print("diarize", version("diarize-toolkit"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (run, export, score, link, train, tune, download, settings):
    app.command()(command)
app.add_typer(speakers, name="speakers")
app.add_typer(domains, name="domains")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal cannot show
    show_notes()
    # Importing torch makes a million lasting objects; sweeping them again and again takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Only torch.compile needs Triton, which would report the frozen objects as leaks at exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    try:
        app(prog_name="diarize")
    except DiarizeError as error:
        report_error(error)
        sys.exit(1)
    except OSError as error:
        report_error(
            f"{error.filename}: {error.strerror}; check the path" if error.filename else error
        )
        sys.exit(1)
