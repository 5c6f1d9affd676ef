"""The one place where the bytes of a user's file become text."""

import json
import re
from pathlib import Path

from diarize.errors import FormatError

_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r*\n|\r")


def read_lines(path: Path) -> list[str]:
    """Only Unicode. The same bytes are `Très` in one code page and `Trčs` in another."""
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))  # UTF-8, UTF-16 or UTF-32
    except OSError as error:
        raise FormatError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise FormatError(f"{path}, line {number}: not UTF-8 text; save it as UTF-8") from None
    # Files joined with `cat` have byte-order marks in the middle too.
    return [line.lstrip(_BYTE_ORDER_MARK) for line in _LINE_END.split(text)]
