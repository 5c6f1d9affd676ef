"""Print who speaks when in a recording: the bundled conversation, unless another is named."""

import sys
import time
from pathlib import Path

from diarize import Diarization, DiarizeError
from diarize.cli.console import progress_bars, report_error, show_notes
from diarize.formats.rttm import read_rttm
from diarize.scoring import score

CONVERSATION = Path(__file__).with_name("conversation.opus")


def print_turns(result: Diarization) -> None:
    for turn in result.turns:
        print(f"{turn.start:7.2f} {turn.end:7.2f}  {turn.speaker}")


def main(audio: Path) -> None:
    if not audio.is_file():
        raise DiarizeError(f"{audio} is not a file; AUDIO takes the path of one recording")
    from diarize import Diarizer

    diarizer = Diarizer()
    started = time.perf_counter()
    with progress_bars() as progress:
        result = diarizer(audio, progress=progress)
    print_turns(result)
    print(f"Speakers: {len(result.speakers)}, found in {time.perf_counter() - started:.1f} s")
    if audio == CONVERSATION:
        (reference,) = read_rttm(audio.with_suffix(".rttm")).values()
        der = score(reference, result).der
        print(f"DER: {der:.1f}% on this synthetic conversation (no collar, overlap scored)")


if __name__ == "__main__":
    show_notes()
    try:
        main(Path(sys.argv[1]).expanduser() if sys.argv[1:] else CONVERSATION)
    except DiarizeError as error:
        report_error(error)
        sys.exit(1)
