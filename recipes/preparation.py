"""A corpus as the data folders that every `diarize` command reads."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypedDict

from diarize import timeline
from diarize.errors import AudioError, DataError
from diarize.formats.rttm import format_rttm
from diarize.progress import Progress, no_progress, tracked
from diarize.training.data import crop
from recipes.corpus import Entry, decoded_duration

_SLACK = 0.5  # seconds of missing audio that are not worth a mention


class Prepared(TypedDict):
    recordings: int
    hours: float
    shortened: list[str]  # recordings whose audio ends before their labels do


def prepare(
    sets: Mapping[str, list[Entry]],
    folder: Path,
    progress: Progress = no_progress,
    duration_of: Callable[[Path], float] = decoded_duration,
) -> dict[str, Prepared]:
    """Write a folder for each set, with a link to each recording beside its RTTM and UEM files."""
    durations = _measure([e for entries in sets.values() for e in entries], duration_of, progress)
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    prepared = {
        name: _write_set(entries, durations, partial / name) for name, entries in sets.items()
    }
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
    return prepared


def _measure(
    entries: list[Entry], duration_of: Callable[[Path], float], progress: Progress
) -> dict[str, float]:
    durations, problems = {}, []
    for entry in tracked(entries, "measuring", progress):
        try:
            durations[entry.name] = duration_of(entry.audio)
            entry.check_duration(entry.audio, durations[entry.name])
        except AudioError as error:
            problems.append(str(error))
    if problems:
        raise DataError("\n".join(problems))
    return durations


def _write_set(entries: list[Entry], durations: Mapping[str, float], folder: Path) -> Prepared:
    folder.mkdir(parents=True)
    seconds = sum(_write_entry(entry, durations[entry.name], folder) for entry in entries)
    shortened = [e.name for e in entries if durations[e.name] < e.expected_duration - _SLACK]
    return Prepared(recordings=len(entries), hours=seconds / 3600, shortened=shortened)


def _write_entry(entry: Entry, duration: float, folder: Path) -> float:
    """Returns the seconds that are scored."""
    start, end = entry.region or (0.0, duration)
    end = min(end, duration)
    reference = crop(entry.reference, timeline.union([(start, end)]))
    (folder / f"{entry.name}.wav").symlink_to(entry.audio.resolve())
    (folder / f"{entry.name}.rttm").write_text(format_rttm(reference, entry.name), "utf-8")
    (folder / f"{entry.name}.uem").write_text(f"{entry.name} 1 {start:.3f} {end:.6f}\n", "utf-8")
    return end - start
