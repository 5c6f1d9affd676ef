"""Telling of each file that fails, while the rest of a command's work goes on."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from diarize.cli.console import report_error
from diarize.errors import DiarizeError

if TYPE_CHECKING:
    from diarize.corpus.inputs import Recording


class Failures:
    count = 0

    def __call__(self, error: DiarizeError | str) -> None:
        report_error(error)
        self.count += 1

    def find(self, inputs: list[Path]) -> "list[Recording]":
        from diarize.cli.outcomes import usable
        from diarize.corpus.inputs import find_recordings

        recordings, failed = usable(*find_recordings(inputs))
        self.count += len(failed)
        return recordings

    def exit_if_any(self) -> None:
        if self.count:
            raise typer.Exit(1)
