"""Writing SRT, WebVTT and plain text. A cue without words shows its speaker's name."""

import html
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from diarize.formats.writing_systems import space_between
from diarize.result import Cue

SRT_MARKUP = re.compile(r"</?(?:[bius]|font)(?:[.\s][^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE)
WORD_JOINER = "\u2060"  # invisible
_LIKE_TIMING = re.compile(r"\d\s*--?(?=>\s*\d)|\n(?=\d+[:.,]\d+[:.,]\d)")
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f]+")


def format_srt(cues: Sequence[Cue]) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n{_inert(label(cue, _lines(cue.text))) or '?'}\n\n"
        for number, cue in enumerate(_by_start(cues), start=1)
    )


def format_vtt(cues: Sequence[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in _by_start(cues):
        name = html.escape(one_line(cue.speaker or ""), quote=False)
        text = html.escape(_lines(cue.text), quote=False) or name or "?"
        voice = f"<v {name}{' ' * name.endswith('--')}>" if name else ""  # no `-->`
        blocks.append(f"{_timing(cue, '.')}\n{voice}{text}")
    return "\n\n".join(blocks) + "\n"


def format_text(cues: Sequence[Cue]) -> str:
    """A paragraph for as long as one speaker goes on."""
    paragraphs = []
    for _, group in groupby(cues, lambda cue: cue.speaker):
        run = list(group)
        texts = [one_line(cue.text) for cue in run if cue.words]
        text = "".join(space_between(*pair) + pair[1] for pair in pairwise(["", *texts]))
        times = f"{_clock(run[0].start)[:-4]} - {_clock(max(cue.end for cue in run))[:-4]}"
        paragraphs.append(f"[{times}] {label(run[0], text)}\n")
    return ("\n" if any(cue.words for cue in cues) else "").join(paragraphs)


def label(cue: Cue, text: str) -> str:
    """`speaker: text`, or whichever of the two there is."""
    return ": ".join(filter(None, (one_line(cue.speaker or ""), text)))


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text).strip()


def _by_start(cues: Sequence[Cue]) -> list[Cue]:
    """WebVTT requires this order, which splitting cues that overlap can upset."""
    return sorted(cues, key=lambda cue: cue.start)


def _lines(text: str) -> str:
    """Without blank lines, which would end the cue."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))


def _inert(text: str) -> str:
    """SRT has no escapes, so what a player would obey is broken up invisibly."""
    text = SRT_MARKUP.sub(lambda tag: tag[0][0] + WORD_JOINER + tag[0][1:], text)
    return _LIKE_TIMING.sub(rf"\g<0>{WORD_JOINER}", text)


def _timing(cue: Cue, point: str) -> str:
    end = max(cue.end, round(cue.start, 3) + 0.001)  # players drop a cue of no length
    return f"{_clock(cue.start)} --> {_clock(end)}".replace(".", point)


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
