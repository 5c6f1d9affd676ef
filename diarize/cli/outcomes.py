"""What the commands that write results share: choosing formats, and telling how a batch went."""

import logging
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import TypeVar

import typer

from diarize.cli.console import report_error, stdout
from diarize.corpus.batch import Done
from diarize.corpus.inputs import Recording
from diarize.errors import DiarizeError
from diarize.outputs import Outputs

logger = logging.getLogger(__name__)

Found = TypeVar("Found", bound=Sized)

_INTERRUPTED = 130  # the exit status that shells give to Ctrl-C


def usable(found: Found, errors: Mapping[Path, DiarizeError]) -> tuple[Found, list[Path]]:
    """What was found among the inputs, and those that failed. With nothing found, leave."""
    for error in errors.values():
        report_error(error)
    if errors and not found:
        raise typer.Exit(1)
    return found, list(errors)


def choose_outputs(
    formats: list[str] | None, transcript: Path | None, exclusive: bool, voiceprints: bool
) -> Outputs:
    default = ["rttm", *["txt"] * bool(transcript), *["json"] * voiceprints]
    outputs = Outputs.of(",".join(formats or default), exclusive=exclusive, voiceprints=voiceprints)
    if transcript and outputs.suffixes == ("rttm",):
        logger.warning("an RTTM file has no text; add a format such as srt to get the transcript")
    return outputs


def report_outcomes(
    outcomes: Iterable[tuple[Recording, Done | DiarizeError]], total: int, failed: Iterable[Path]
) -> None:
    """A line for each recording, and a summary. `failed` are inputs that gave no recordings."""
    failures = list(failed)
    total += len(failures)
    fresh = earlier = 0
    try:
        for recording, outcome in outcomes:
            if isinstance(outcome, DiarizeError):
                report_error(outcome)
                failures.append(recording.path)
                continue
            fresh, earlier = fresh + outcome.is_fresh, earlier + (not outcome.is_fresh)
            found, files = len(outcome.result.speakers), ", ".join(map(str, outcome.files))
            when = "" if outcome.is_fresh else " (from an earlier run)"
            stdout.print(f"{recording.path}: {found} speaker{'s' * (found != 1)}{when} -> {files}")
    except KeyboardInterrupt:
        _summarise(fresh, earlier, failures, total)
        stdout.print("stopped; the same command goes on from here")
        raise typer.Exit(_INTERRUPTED) from None
    if total > 1:
        _summarise(fresh, earlier, failures, total)
    if failures:
        raise typer.Exit(1)


def _summarise(fresh: int, earlier: int, failures: list[Path], total: int) -> None:
    stdout.print(
        f"{fresh + earlier} of {total} done"
        + (f", {earlier} from an earlier run" if earlier else "")
        + (f"; {len(failures)} failed:" if failures else "")
    )
    for path in failures:
        stdout.print(f"  {path}")
