"""RTTM, the NIST format for speaker turns.

SPEAKER <recording> <channel> <start> <duration> <NA> <NA> <speaker> <confidence> <lookahead>
"""

import re
from pathlib import Path

from diarize.errors import FormatError
from diarize.formats.lines import (
    as_field,
    parse_recording,
    parse_seconds,
    read_records,
    recording_id,
)
from diarize.result import Diarization, Turn

__all__ = ["format_rttm", "read_rttm", "recording_id"]

_OTHER_RECORD_TYPES = re.compile(
    "A/P|CB|EDIT|FILLER|IP|LEXEME|NON-LEX|NON-SPEECH|NOSCORE|NO_RT_METADATA|SEGMENT|SPKR-INFO|SU",
    re.IGNORECASE,
)
_UNUSED = re.compile(r"<NA>|N/?A|-", re.IGNORECASE)
_NOT_A_NAME = re.compile(rf"{_UNUSED.pattern}|[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
# The format's own last two fields. Any other whole number may be that of `Speaker 2`.
_STANDARD_END = re.compile(r"(<NA>|1) <NA>|(<NA>|[01]|\d*[.,]\d+) [\d.,]+", re.IGNORECASE)
_TIMES = slice(3, 5)  # the start and the duration, when the id is one word


def read_rttm(path: Path) -> dict[str, Diarization]:
    """The diarization of each recording in a file, by id. Turns of no length are dropped."""
    turns: dict[str, list[Turn]] = {}
    for recording, turn in filter(None, read_records(path, _parse_turn, _find_times)):
        turns.setdefault(recording, []).append(turn)
    return {
        recording: Diarization(tuple(turn for turn in its_turns if turn.duration > 0))
        for recording, its_turns in turns.items()
    }


def format_rttm(diarization: Diarization, recording_id: str) -> str:
    """One line of ten fields for each turn, to the millisecond."""
    recording, speakers = as_field(recording_id), _speaker_fields(diarization.speakers)
    lines = []
    for turn in diarization.turns:
        # Rounding the ends, not the duration, keeps turns that touch from overlapping.
        start, end = round(turn.start, 3), round(turn.end, 3)
        if end > start:
            lines.append(
                f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} "
                f"<NA> <NA> {speakers[turn.speaker]} <NA> <NA>\n"
            )
    return "".join(lines)


def _speaker_fields(speakers: tuple[str, ...]) -> dict[str, str]:
    """`Jo B` and `Jo_B` are two people, and must stay so."""
    fields = {name: name for name in speakers if name and name == as_field(name)}
    for name in speakers:
        if name not in fields:
            field = as_field(name)
            while not field or field in fields.values():
                field += "_"
            fields[name] = field
    return fields


def _parse_turn(fields: list[str]) -> tuple[str, Turn] | None:
    """The recording and turn on a line, or None for a record of another type."""
    if _OTHER_RECORD_TYPES.fullmatch(fields[0]):
        return None
    if fields[0].upper() != "SPEAKER":
        raise FormatError(
            f"expected SPEAKER and then a space, found {fields[0][:40]!r}; "
            "start the line with ;; if it is a comment"
        )
    if len(fields) < 8:
        raise FormatError(f"a SPEAKER line has nine or ten fields, but this has {len(fields)}")
    end_of_times = _find_times(fields).stop
    *words, channel, start_field, duration_field = fields[1:end_of_times]
    start = parse_seconds(start_field, "start")
    end = start + parse_seconds(duration_field, "duration")
    speaker = _parse_speaker(fields[end_of_times + 2 :])
    # Rounding undoes the error of the addition: 0.1 + 0.2 must end where 0.3 starts.
    return parse_recording(words, channel), Turn(round(start, 9), round(end, 9), speaker)


def _find_times(fields: list[str]) -> slice:
    """Spaces in an id shift the fields; the two unused ones after the times show by how much."""
    for index in range(_TIMES.stop, len(fields) - 2):
        if _UNUSED.fullmatch(fields[index]) and _UNUSED.fullmatch(fields[index + 1]):
            return slice(index - 2, index)
        if _UNUSED.fullmatch(fields[index]) and fields[index] != "-":  # a dash may be in the id
            break
    return _TIMES


def _parse_speaker(fields: list[str]) -> str:
    """Read a name, which may have spaces, from before the optional confidence and lookahead."""
    if _STANDARD_END.fullmatch(" ".join(fields[1:])):
        return as_field(fields[0])
    words = list(fields)
    for _ in range(2):
        if len(words) > 1 and _NOT_A_NAME.fullmatch(words[-1]):
            words.pop()
    if len(words) > 1 and any("<NA>" in word.upper() for word in words):
        raise FormatError("too many fields; give each turn its own line of nine or ten")
    if len(words) > 1 and len(fields) <= 3 and words[-1].isdecimal():
        raise FormatError(
            f"{words[-1]!r} may be part of the speaker's name or a confidence; "
            f"write {'_'.join(words)} for a name, or {words[-1]}.0 for a confidence"
        )
    return as_field(" ".join(words))
