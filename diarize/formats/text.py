"""The one place where the bytes of a user's file become text."""

import logging
import re
from pathlib import Path

import chardet

from diarize.errors import FormatError

logger = logging.getLogger(__name__)

_WIDE = (f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be"))
_USUAL = ("ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252")
_ALL = (*_USUAL, *(f"cp{n}" for n in (874, 932, 949, *range(1250, 1259))), "big5", "gb18030")
_ENOUGH_PROSE = 2000  # bytes; in less, or among numbers, `Très` passes for Czech `Trčs`
_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r*\n|\r")


def read_lines(path: Path, *, is_prose: bool = False) -> list[str]:
    try:
        content = path.read_bytes()
        choices = _ALL if is_prose and len(content) >= _ENOUGH_PROSE else _USUAL
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=choices)
        encoding = found["encoding"] or "utf-8"  # chardet names none for control characters
        text = content.decode(encoding)
    except OSError as error:
        raise FormatError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise FormatError(f"{path}, line {number}: not UTF-8 text; save it as UTF-8") from None
    if not encoding.lower().startswith(("ascii", "utf")):
        logger.warning("%s: read as %s; if letters are wrong, save it as UTF-8", path, encoding)
    # Files joined with `cat` have byte-order marks in the middle too.
    return [line.lstrip(_BYTE_ORDER_MARK) for line in _LINE_END.split(text)]
