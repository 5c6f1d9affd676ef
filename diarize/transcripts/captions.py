"""Reading SRT and WebVTT."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path

from diarize.errors import FormatError
from diarize.formats.lines import COMMENT_MARKS
from diarize.formats.subtitles import SRT_MARKUP, WORD_JOINER
from diarize.formats.text import read_lines
from diarize.formats.writing_systems import split_words
from diarize.result import Cue
from diarize.transcripts.words import Heard, make_cue

# Scripts write minutes past 59, seconds rounded up to 60, and a colon before the milliseconds.
_TIME = r"(?:\d{1,5}:){1,2}(?:[0-5]?\d|60)(?:[.,]\d+|:\d{3})?"
_POINT = re.compile(r",|:(?=\d{3}$)")
_TIMING = re.compile(rf"({_TIME})\s*--?>\s*({_TIME})(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(r"\S*\d:\d\S*\s*--?>|\S*\s*--?>\s*\d+:\d")
_FINE_TIME = re.compile(r"\d:\d+[.,:]\d")  # which a time of day in a cue's text is not
# Teams pads no field, not even the milliseconds: `0:0:7.80` comes before `0:0:7.120`.
_UNPADDED = re.compile(r"--> \d:\d:\d+\.\d\d0$")
_WORD_TIME = re.compile(rf"<({_TIME})>")
_VTT_MARKUP = re.compile(r"</?(?:c|v|lang|ruby)(?:[.\s][^<>]*)?>|<rt\b[^<]*(?:</rt>)?")
_LABEL = re.compile(r"^\[?(?:SPEAKER|VOICE)_\d+\]?:\s*")  # from an earlier diarization
_NAME = re.compile(r"^[^:]{1,60}: +")
_MOSTLY_NAMED = 0.9  # of the cues
_VTT_ASIDE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


@dataclass
class _Caption:
    start: float
    end: float
    lines: list[str] = field(default_factory=list)


def read_captions(path: Path) -> list[Cue]:
    lines = [line.strip() for line in read_lines(path)]
    if any(map(_UNPADDED.search, lines)):
        lines = list(map(_padded, lines))
    is_vtt = path.suffix.lower() == ".vtt" or next(filter(None, lines), "").startswith("WEBVTT")
    captions = sorted(_captions(path, lines, is_vtt), key=lambda caption: caption.start)
    for caption in captions:
        bare = (SRT_MARKUP.sub("", _VTT_MARKUP.sub("", line)).strip() for line in caption.lines)
        caption.lines = list(filter(_plain, (_LABEL.sub("", line) for line in bare)))
    _unroll(captions)
    _drop_names(captions)
    return [cue for caption in captions if (cue := _cue(caption, is_vtt)).words]


def _captions(path: Path, lines: list[str], is_vtt: bool) -> list[_Caption]:
    """Cues are told by their times, since real files have blank lines in them and none between."""
    captions: list[_Caption] = []
    strays = []
    has_fine_times = any(map(_FINE_TIME.search, filter(_TIMING.fullmatch, lines)))
    for block, after in pairwise([*_blocks(lines), [len(lines)]]):
        first = lines[block[0]]
        is_aside = bool(is_vtt and _VTT_ASIDE.match(first))
        is_timed = False
        if len(block) == 1 and first.isdecimal() and _is_timing(lines, after[0]):
            continue  # the cue's number, in a file with every line doubly spaced
        for index in block:
            line = lines[index]
            is_between = not is_timed and (not captions or captions[-1].lines)
            is_text = is_timed and has_fine_times and not _FINE_TIME.search(line)
            if not is_text and (timing := _TIMING.fullmatch(line)):
                captions.append(_Caption(_seconds(timing[1]), _seconds(timing[2])))
                is_aside, is_timed = False, True
                if captions[-1].end < captions[-1].start:
                    raise FormatError(f"{path}, line {index + 1}: the cue ends before it starts")
            elif is_aside or (is_between and line.startswith(COMMENT_MARKS)):
                continue
            elif _is_timing(lines, index + 1) and (line.isdecimal() or not is_timed):
                continue  # the cue's number or name
            elif (not is_text and _MEANT_AS_TIMING.match(line)) or (
                not is_timed and index > block[0] and first.isdecimal()
            ):
                raise _no_times(path, index, line)
            elif captions:
                captions[-1].lines.append(line)
            else:
                strays.append(index)
    # Before the first cue may stand a title, but text alone must not pass for an empty transcript.
    if strays and not captions:
        raise _no_times(path, strays[0], lines[strays[0]])
    return captions


def _blocks(lines: list[str]) -> Iterator[list[int]]:
    runs = groupby(range(len(lines)), lambda index: bool(lines[index]))
    return (list(run) for is_filled, run in runs if is_filled)


def _is_timing(lines: list[str], index: int) -> bool:
    return index < len(lines) and bool(_TIMING.fullmatch(lines[index]))


def _no_times(path: Path, index: int, line: str) -> FormatError:
    return FormatError(
        f"{path}, line {index + 1}: expected times such as 00:01:02,500 --> 00:01:04,000, "
        f"found {line[:60]!r}"
    )


def _padded(line: str) -> str:
    if not _TIMING.fullmatch(line):
        return line
    return re.sub(r"(?<=\.)\d+", lambda digits: digits[0].zfill(3), line)


def _seconds(time: str) -> float:
    parts = reversed(_POINT.sub(".", time).split(":"))
    return round(sum(float(part) * 60**place for place, part in enumerate(parts)), 6)


def _plain(line: str) -> str:
    return _WORD_TIME.sub("", line).strip()


def _unroll(captions: list[_Caption]) -> None:
    """Rolling captions begin with the last lines of the cue before. Each is kept once."""
    shown = [[_plain(line) for line in caption.lines] for caption in captions]
    carried = [0] + [
        max(count for count in range(len(now) + 1) if now[:count] == before[len(before) - count :])
        for before, now in pairwise(shown)
    ]
    rolled = sum(0 < count < len(now) for count, now in zip(carried, shown, strict=False))
    # Elsewhere a repeated line was really said twice.
    if rolled and 2 * sum(map(bool, carried)) > len(captions):
        for caption, count in zip(captions, carried, strict=True):
            del caption.lines[:count]


def _drop_names(captions: list[_Caption]) -> None:
    """Zoom begins every cue with `Name: `, where Teams has a voice tag. Only names recur."""
    spoken = [caption.lines for caption in captions if caption.lines]
    names = [name[0] for lines in spoken if (name := _NAME.match(lines[0]))]
    if len(names) >= max(_MOSTLY_NAMED * len(spoken), 2 * len(set(names))):
        for lines in spoken:
            lines[0] = _NAME.sub("", lines[0])


def _cue(caption: _Caption, is_vtt: bool) -> Cue:
    parts = _WORD_TIME.split("\n".join(caption.lines))
    texts = [
        html.unescape(text) if is_vtt else text.replace(WORD_JOINER, "") for text in parts[::2]
    ]
    times = [caption.start, *map(_seconds, parts[1::2]), caption.end]
    words = [
        Heard(word, *bounds)
        for text, bounds in zip(texts, pairwise(times), strict=True)
        for word in split_words(text)
        if len(parts) > 1
    ]
    return make_cue(caption.start, caption.end, "".join(texts), words)
