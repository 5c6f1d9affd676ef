"""CTM, the NIST format for timed words.

<recording> <channel> <start> <duration> <word> [<confidence> ...]
"""

import re
from collections import defaultdict
from pathlib import Path

from diarize.errors import FormatError
from diarize.formats.lines import parse_seconds, read_records, recording_id
from diarize.result import Cue
from diarize.transcripts.words import Heard, joined_text, make_cue, short_cues

_DECIMAL = re.compile(r"\d+[.,]\d*|\.\d+")
# A channel, a whole start, a duration, a word such as 3,5 and a confidence: only seemingly shifted.
_NUMBER_AS_WORD = re.compile(r"(\w|\d+) \d+ \S+ \d+,\d+ [01]([.,]\d+)?")
_TIMES = slice(2, 4)  # the start and the duration, when the id is one word


def read_ctm(path: Path) -> dict[str, list[Cue]]:
    """The cues of each recording in a file, by id."""
    words = defaultdict(list)
    cues: dict[str, list[Cue]] = defaultdict(list)
    rows = read_records(path, _parse_word, _find_times)
    for track, word in sorted(rows, key=lambda row: row[1].start or 0):
        words[track].append(word)
    # Each channel makes its own cues, or two people who talk at once would share a sentence.
    for (recording, _), heard in words.items():
        cues[recording] += short_cues(make_cue(0, 0, joined_text(heard), heard).words)
    return {recording: sorted(own, key=lambda cue: cue.start) for recording, own in cues.items()}


def _parse_word(fields: list[str]) -> tuple[tuple[str, str], Heard]:
    """Its recording and channel, and the word."""
    if len(fields) < 5:
        raise FormatError(
            "expected recording, channel, start, duration and word with spaces between, "
            f"found {' '.join(fields)[:60]!r}"
        )
    first = _find_times(fields).start
    start = parse_seconds(fields[first], "start")
    end = round(start + parse_seconds(fields[first + 1], "duration"), 9)
    track = recording_id(" ".join(fields[: first - 1])), fields[first - 1]
    return track, Heard(fields[first + 2], start, end)


def _find_times(fields: list[str]) -> slice:
    """Spaces in an id shift the fields; two times with decimals show by how much."""
    if _NUMBER_AS_WORD.fullmatch(" ".join(fields[1:])):
        return _TIMES
    pairs = (slice(at, at + 2) for at in range(_TIMES.start, len(fields) - 2))
    return next((pair for pair in pairs if all(map(_DECIMAL.fullmatch, fields[pair]))), _TIMES)
