"""All the RTTM or UEM labels in a file or folder, with each recording listed once."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from diarize.errors import FormatError
from diarize.files import files_in
from diarize.formats.matching import Catalogue, Identity, finder
from diarize.formats.rttm import read_rttm
from diarize.formats.uem import Regions, read_uem
from diarize.result import Diarization

Labels = TypeVar("Labels")

_NO_ID = ""


@dataclass(frozen=True)
class _Entry(Generic[Labels]):
    identity: Identity
    file: Path
    labels: Labels | FormatError
    has_own_file: bool = True


def rttm_catalogue(path: Path) -> Catalogue[Diarization]:
    """An empty file is a recording without speech."""
    return _catalogue(path, ".rttm", lambda file: read_rttm(file) or {_NO_ID: Diarization()})


def uem_catalogue(path: Path) -> Catalogue[Regions]:
    return _catalogue(path, ".uem", _read_filled_uem)


def rttm_finder(path: Path, names: Iterable[str]) -> Callable[[str], Diarization]:
    return finder(path, rttm_catalogue(path), names)


def named_files(folder: Path, *suffixes: str) -> list[tuple[str, Path]]:
    """Files with their recordings' names, such as `2023/ep 1`, in the order of `suffixes`."""
    try:
        files = list(files_in(folder))
    except OSError as error:
        raise FormatError(f"{error.filename}: cannot be read ({error.strerror})") from None
    return [
        (file.relative_to(folder).with_suffix("").as_posix(), file)
        for suffix in suffixes
        for file in files
        if file.suffix.lower() == suffix
    ]


def _read_filled_uem(file: Path) -> dict[str, Regions]:
    if regions := read_uem(file):
        return regions
    raise FormatError(f"{file}: has no regions, so nothing would be scored")


def _catalogue(
    path: Path, suffix: str, read: Callable[[Path], dict[str, Labels]]
) -> Catalogue[Labels]:
    if not os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises if access is denied
        return {entry.identity: entry.labels for entry in _entries(path, path.stem, read(path))}
    entries = []
    for name, file in named_files(path, suffix):
        try:
            entries += _entries(file, name, read(file))
        except FormatError as error:
            entries.append(_Entry(Identity.of(name), file, error))
    if not entries:
        raise FormatError(f"{path}: has no {suffix} files")
    return dict(_reconcile(name, copies) for name, copies in sorted(_copies(entries).items()))


def _entries(file: Path, name: str, by_id: dict[str, Labels]) -> list[_Entry[Labels]]:
    if len(by_id) == 1:
        ((key, labels),) = by_id.items()
        return [_Entry(Identity.of(name) if key == _NO_ID else Identity(name, key), file, labels)]
    return [
        _Entry(Identity.of(key), file, labels, has_own_file=False) for key, labels in by_id.items()
    ]


def _copies(entries: list[_Entry[Labels]]) -> dict[str, list[_Entry[Labels]]]:
    """Entries are of one recording if they share a name, or if one's id is the other's name."""
    by_name = {entry.identity.name: entry for entry in entries}
    copies = defaultdict(list)
    for entry in entries:
        original = by_name.get(entry.identity.id)
        repeats = original is not None and not _are_namesakes(entry, original)
        copies[entry.identity.id if repeats else entry.identity.name].append(entry)
    return copies


def _are_namesakes(one: _Entry[Labels], other: _Entry[Labels]) -> bool:
    """`ep1.rttm` and `2024/ep1.rttm` are two recordings, though both may use the id `ep1`."""
    return one.has_own_file and other.has_own_file and one.file.stem == other.file.stem


def _reconcile(name: str, copies: list[_Entry[Labels]]) -> tuple[Identity, Labels | FormatError]:
    # A file of its own is preferred, for its path gives more to match on.
    kept = min(copies, key=lambda entry: (not entry.has_own_file, entry.identity.name != name))
    errors = [each.labels for each in copies if isinstance(each.labels, FormatError)] + [
        FormatError(f"{kept.file} and {each.file} disagree about {name}; remove one")
        for each in copies
        if each.labels != kept.labels
    ]
    return kept.identity, errors[0] if errors else kept.labels
