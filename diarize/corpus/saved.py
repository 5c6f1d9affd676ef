"""Finding the results that were saved as JSON or RTTM."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from diarize.corpus.inputs import Recording, named_apart
from diarize.errors import FormatError
from diarize.formats.catalogue import named_files
from diarize.formats.document import Document, is_document, read_document
from diarize.formats.json_values import read_json
from diarize.formats.rttm import format_rttm, read_rttm
from diarize.result import Diarization

Reader = Callable[[], Document]


def read_result(path: Path) -> Document:
    """The one result in a JSON or RTTM file."""
    if path.suffix.lower() == ".json":
        return read_document(path)
    if path.suffix.lower() != ".rttm":
        raise FormatError(f"{path}: a saved result must end in .json or .rttm")
    first, *others = read_rttm(path).values() or [Diarization()]
    if others:
        raise FormatError(f"{path}: holds several recordings; `diarize export` can split it")
    return Document(first)


def find_results(inputs: Iterable[Path]) -> tuple[dict[Recording, Reader], dict[Path, FormatError]]:
    """The results in files and folders, and what is wrong with any folder."""
    found: dict[tuple[str, str], tuple[Recording, Reader]] = {}
    errors = {}
    for given in inputs:
        try:
            for recording, read in _results_at(given):
                key = os.path.realpath(recording.path), recording.name
                found.setdefault(key, (recording, read))
        except FormatError as error:
            errors[given] = error
    recordings = named_apart([recording for recording, _ in found.values()])
    return dict(zip(recordings, (read for _, read in found.values()), strict=True)), errors


def _results_at(path: Path) -> list[tuple[Recording, Reader]]:
    if not os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises if access is denied
        return _results_in([path], path.stem)
    by_name = defaultdict(list)
    for name, file in named_files(path, ".json", ".rttm"):
        if file.suffix.lower() == ".rttm" or _is_result(file):
            by_name[name].append(file)
    if not by_name:
        raise FormatError(f"{path}: holds no results as JSON or RTTM; check the path")
    return [each for name, files in sorted(by_name.items()) for each in _results_in(files, name)]


def _results_in(files: list[Path], name: str) -> list[tuple[Recording, Reader]]:
    """An RTTM must be read to tell which recordings it holds. A JSON, which is large, can wait."""
    file = files[0]
    with suppress(FormatError):  # told when the file's turn comes
        if file.suffix.lower() == ".rttm" and len(files) == 1 and (by_id := read_rttm(file)):
            return [
                (Recording(file, key if len(by_id) > 1 else name), partial(Document, turns))
                for key, turns in by_id.items()
            ]
    return [(Recording(file, name), partial(_read_copies, files))]


def _read_copies(files: list[Path]) -> Document:
    """The JSON holds more than the RTTM beside it, but either may have been edited."""
    first, *others = map(read_result, files)
    if any(format_rttm(other.result, "") != format_rttm(first.result, "") for other in others):
        raise FormatError(f"{' and '.join(map(str, files))} disagree; name the one to export")
    return first


def _is_result(file: Path) -> bool:
    """Transcripts are JSON too. A file that cannot be read stays in, so that it is reported."""
    try:
        return is_document(read_json(file))
    except FormatError:
        return True
