"""Reading JSON whose shape cannot be trusted."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from diarize.errors import FormatError
from diarize.formats.lines import COMMENT_MARKS, parse_seconds
from diarize.formats.text import read_lines

T = TypeVar("T")

_NOT_SPACE = re.compile(r"\S")
_KINDS = {str: "text", list: "a list", dict: "an object", int: "a whole number"}


def read_json(path: Path) -> Any:
    """Comment lines are passed over, and several values, as in JSON Lines, are read as a list."""
    text = "\n".join(
        "" if line.lstrip().startswith(COMMENT_MARKS) else line for line in read_lines(path)
    )
    decoder, values, place = json.JSONDecoder(strict=False), [], 0
    try:
        while start := _NOT_SPACE.search(text, place):
            value, place = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise FormatError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise FormatError(f"{path}: its JSON is nested too deeply or has endless numbers") from None
    if not values:
        raise FormatError(f"{path}: is empty; copy or save it again")
    return values[0] if len(values) == 1 else values


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say where a `FormatError` arose."""
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{place}: {error}") from None


def member(parent: Any, key: str, kind: type[T], default: T | None = None) -> T:
    value = _get(parent, key)
    if value is None and default is not None:
        return default
    if not isinstance(value, kind):
        raise FormatError(f'"{key}" must be {_KINDS[kind]}, not {_shown(value)}')
    return value


def members(parent: Any, key: str, parse: Callable[[Any], T]) -> list[T]:
    """Parse the items of a list, which may be missing."""
    parsed: list[T] = []
    items = member(parent, key, list, [])
    try:
        parsed.extend(map(parse, items))
    except FormatError as error:
        raise FormatError(f'item {len(parsed) + 1} of "{key}": {error}') from None
    return parsed


def seconds(parent: Any, key: str) -> float:
    return parse_seconds(str(_get(parent, key)), key)


def span(parent: Any) -> tuple[float, float]:
    start, end = seconds(parent, "start"), seconds(parent, "end")
    if end < start:
        raise FormatError(f"the end {end} is before the start {start}")
    return start, end


def _get(parent: Any, key: str) -> Any:
    if not isinstance(parent, dict):
        raise FormatError(f'expected an object with "{key}", found {_shown(parent)}')
    return parent.get(key)


def _shown(value: Any) -> str:
    return json.dumps(value, default=str)[:40]
