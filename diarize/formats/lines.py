"""Files with one record a line, in fields: RTTM, UEM and CTM."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from typing import TypeVar

from diarize.errors import FormatError
from diarize.formats.text import read_lines

Record = TypeVar("Record")

LATEST_TIME = 1e9  # seconds, or thirty years; anything later is not a place in a recording
COMMENT_MARKS = (";", "#", "//")
_NUMBER_FIELD = re.compile(r"""(?:^|[\s,;"])[-+]?\.?\d[\d.]*(?:$|[\s,;"])""")
_NUMBER_CELL = re.compile(r'([,;]|\t(?=")) *"?\d+(?:[.,]\d+)?"? *\1')
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d+,\d+")  # 1,250 may be over a thousand


@lru_cache(1024)
def as_field(text: str) -> str:
    """Spell a name as one field: in Unicode NFC, with `_` for each white-space character."""
    printable = text.encode(errors="backslashreplace").decode()  # a file name may be any bytes
    return re.sub(r"\s", "_", unicodedata.normalize("NFC", printable))


def recording_id(name: str) -> str:
    """The id under which a recording appears in RTTM: `2023/ep 1` becomes `2023_ep_1`."""
    return as_field(name).replace("/", "_")


def read_records(
    path: Path, parse: Callable[[list[str]], Record], find_times: Callable[[list[str]], slice]
) -> Iterator[Record]:
    """Parse the fields of each line, adding file and line number to any `FormatError`.

    The fields that `find_times` points to may have decimal commas.
    """
    lines = _record_lines(path)
    split = _splitter(lines[0][1] if lines else "", parse)
    with_commas = (split(line) for _, line in lines if "," in line)
    is_in_commas = any(
        _DECIMAL_COMMA.fullmatch(field) for row in with_commas for field in row[find_times(row)]
    )
    for number, line in lines:
        fields = split(line)
        if is_in_commas:
            times = find_times(fields)
            fields[times] = [field.replace(",", ".") for field in fields[times]]
        try:
            yield parse(fields)
        except FormatError as error:
            raise FormatError(f"{path}, line {number}: {error}") from None


def parse_recording(words: list[str], channel: str) -> str:
    """Read a recording id, which other tools sometimes write with its spaces left in."""
    if len(words) > 1 and not channel.isdecimal():
        raise FormatError(f"too many fields, or the channel {channel!r} is not a whole number")
    return recording_id(" ".join(words))


def parse_seconds(field: str, meaning: str) -> float:
    try:
        seconds = float(field)
    except ValueError:
        raise FormatError(f"the {meaning} {field!r} is not in seconds, such as 12.5") from None
    if not 0 <= seconds < LATEST_TIME:
        raise FormatError(f"the {meaning} {field!r} is out of range; give seconds from 0 up")
    return seconds


def _record_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold records, with their numbers."""
    lines = [
        (number, line)
        for number, line in enumerate(map(str.strip, read_lines(path)), start=1)
        if line.strip(',"') and not line.startswith(COMMENT_MARKS)
    ]
    # Every record has a number in it, so leading lines without one are a title or column names.
    records = list(dropwhile(lambda line: not _NUMBER_FIELD.search(line[1]), lines))
    # With no record after them they are parsed after all, lest any text pass for an empty file.
    return records or lines


def _splitter(first: str, parse: Callable[[list[str]], object]) -> Callable[[str], list[str]]:
    """Fields are parted by white space, unless the first record is a spreadsheet's row."""
    if not (cell := _NUMBER_CELL.search(first)) or first.count(cell[1]) < 3:
        return str.split
    with suppress(FormatError):
        parse(first.split())
        return str.split  # the commas are in a name or a word

    def split(line: str) -> list[str]:
        row = line.rstrip(cell[1])[: csv.field_size_limit()]
        cells = next(csv.reader([row], delimiter=cell[1], skipinitialspace=True))
        return [word for each in cells for word in each.split() or ["<NA>"]] or [line]

    return split
