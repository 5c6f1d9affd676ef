"""Any transcript to cues, and finding a recording's transcript in a file or folder."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from diarize.errors import FormatError
from diarize.formats.catalogue import named_files
from diarize.formats.json_values import located, read_json
from diarize.formats.matching import Catalogue, Identity, finder
from diarize.result import Cue
from diarize.transcripts.captions import read_captions
from diarize.transcripts.ctm import read_ctm
from diarize.transcripts.whisper import parse_whisper

# Recognisers write several at once; the earlier ones here have the finer times.
SUFFIXES = (".json", ".jsonl", ".ctm", ".vtt", ".srt")
# What recognisers and downloaders add to a name: `talk.mp4.json`, `talk.en-GB.vtt`.
_ADDITION = re.compile(
    r"\.(?:[a-z]{2}[a-z0-9]?(?:-[a-z]{2,4})?|m4a|flac|opus|webm|transcript)$", re.IGNORECASE
)

Reader = Callable[[], list[Cue]]


class _Candidate(NamedTuple):
    name: str
    file: Path
    read: Reader


def read_transcript(path: Path) -> list[Cue]:
    match path.suffix.lower():
        case ".json" | ".jsonl":
            stored = read_json(path)
            with located(path):
                return parse_whisper(stored)
        case ".srt" | ".vtt":
            return read_captions(path)
        case ".ctm":
            first, *others = read_ctm(path).values() or [[]]
            if others:
                raise FormatError(f"{path}: holds several recordings; use `diarize export`")
            return first
    raise FormatError(f"{path}: no transcript is here; it must end in one of {', '.join(SUFFIXES)}")


def as_cues(transcript: Any) -> list[Cue]:
    """A path, cues, or the objects that a recogniser returns in Python."""
    if isinstance(transcript, str | os.PathLike):
        return read_transcript(Path(transcript))
    if not isinstance(transcript, dict):
        transcript = list(transcript)
        if all(isinstance(each, Cue) for each in transcript):
            return transcript
    with located("the transcript"):
        return parse_whisper(json.loads(json.dumps(transcript, default=_plain)))


def transcript_finder(
    path: Path, names: Iterable[str], is_output: Callable[[Path], object]
) -> Callable[[str], list[Cue]]:
    """A function from each of `names` to its transcript. Files of ours in a folder are not used."""
    names = list(names)
    if os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises if access is denied
        files = [(name, file) for name, file in named_files(path, *SUFFIXES) if not is_output(file)]
        if not files:
            raise FormatError(f"{path}: has no transcripts; they end in {', '.join(SUFFIXES)}")
        candidates = [each for name, file in files for each in _candidates(name, file)]
    else:
        candidates = _candidates(path.stem, path)
        # A mistake in a lone file is told before any model is loaded.
        candidates = [each._replace(read=each.read().copy) for each in candidates]
    find = finder(path, _by_recording(candidates, {Path(name).name for name in names}), names)
    return lambda name: find(name)()


def _candidates(name: str, file: Path) -> list[_Candidate]:
    """Only a CTM must be read to tell which recordings it holds."""
    with suppress(FormatError):  # told when the file is wanted
        if file.suffix.lower() == ".ctm" and len(by_id := read_ctm(file)) > 1:
            return [_Candidate(key, file, cues.copy) for key, cues in by_id.items()]
    return [_Candidate(name, file, partial(read_transcript, file))]


def _by_recording(candidates: list[_Candidate], stems: set[str]) -> Catalogue[Reader]:
    groups = defaultdict(list)
    for each in candidates:
        is_plain = Path(each.name).name in stems
        groups[each.name if is_plain else _ADDITION.sub("", each.name)].append(each)
    return {Identity.of(name): _choose(name, group) for name, group in groups.items()}


def _choose(name: str, candidates: list[_Candidate]) -> Reader | FormatError:
    """The first format of the very name or, failing that, of the only name with an addition."""
    first, *others = [each for each in candidates if each.name == name] or candidates
    for other in others:
        if other.name != first.name:
            return FormatError(f"{first.file} and {other.file} both fit {name}; keep one")
    return first.read


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.tolist() if hasattr(value, "tolist") else None
