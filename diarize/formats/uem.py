"""UEM, the NIST format for the regions of a recording that are scored.

<recording> <channel> <start> <end>
"""

from pathlib import Path

from diarize.errors import FormatError
from diarize.formats.lines import parse_recording, parse_seconds, read_records

Regions = list[tuple[float, float]]


def read_uem(path: Path) -> dict[str, Regions]:
    """Start and end of each recording's regions, in seconds and in order, by id."""
    regions: dict[str, Regions] = {}
    rows = read_records(path, _parse_region, find_times=lambda _: slice(-2, None))
    for recording, start, end in sorted(rows):
        regions.setdefault(recording, []).append((start, end))
    return regions


def _parse_region(fields: list[str]) -> tuple[str, float, float]:
    if len(fields) < 4:
        raise FormatError(
            "expected recording, channel, start and end with spaces between, "
            f"found {' '.join(fields)[:60]!r}"
        )
    *words, channel, start_field, end_field = fields
    start, end = parse_seconds(start_field, "start"), parse_seconds(end_field, "end")
    if end < start:
        raise FormatError(f"the end {end_field} is before the start {start_field}")
    return parse_recording(words, channel), start, end
