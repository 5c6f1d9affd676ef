"""A data folder: recordings with same-named RTTM and, optionally, UEM files. Reading checks it."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from diarize import timeline
from diarize.arrays import Floats
from diarize.audio import SAMPLE_RATE, Audio, decode, write_flac
from diarize.corpus.cache import Arrays, Cache
from diarize.corpus.inputs import Recording, find_recordings, name_key
from diarize.errors import AudioError, DataError, DiarizeError, FormatError
from diarize.files import file_digest, files_in, fingerprint, write_atomically
from diarize.formats.matching import Identity
from diarize.formats.rttm import format_rttm, read_rttm, recording_id
from diarize.formats.uem import read_uem
from diarize.progress import Progress, no_progress, tracked
from diarize.result import Diarization, Turn
from diarize.scoring import Score, score

T = TypeVar("T")

_LABELS = (".rttm", ".uem")
_SLACK = 0.5  # seconds by which labels may outlast the audio, as rounding and codecs make them
_HELD_OUT = 0.2  # share of the data that validates unless the user names other data
_LONGEST_HUSH = 60.0  # seconds before or after all labels; a longer stretch was never labelled
_TELLING_TURNS = 4  # so many turns have the same times only in copies of one recording


@dataclass(frozen=True)
class Labelled:
    name: str
    audio: Path
    digest: str  # of the decoded samples, so the same for a WAV and a FLAC of one recording
    reference: Diarization  # cropped to `regions`
    regions: Floats  # (regions, 2), the parts that are labelled

    @cached_property
    def marks(self) -> frozenset[str]:
        """Copies share one. In another codec or from another microphone only the times agree."""
        times = [(round(turn.start, 2), round(turn.end, 2)) for turn in self.reference.turns]
        return frozenset([self.digest, *[fingerprint(times)] * (len(times) >= _TELLING_TURNS)])

    @property
    def speech(self) -> Floats:
        return timeline.union((turn.start, turn.end) for turn in self.reference.turns)

    def solos(self) -> dict[str, Floats]:
        """For each speaker, the (regions, 2) in which they talk alone."""
        edges = np.r_[0, np.ravel(self.reference.overlaps), np.inf].reshape(-1, 2)
        solo = crop(self.reference, edges)
        return {
            speaker: timeline.union(
                (turn.start, turn.end) for turn in solo.turns if turn.speaker == speaker
            )
            for speaker in solo.speakers
        }

    def score(
        self, hypothesis: Diarization, collar: float = 0.0, skip_overlap: bool = False
    ) -> Score:
        """The errors within the labelled regions."""
        regions = self.regions.tolist()
        return score(
            self.reference, hypothesis, uem=regions, collar=collar, skip_overlap=skip_overlap
        )

    def person(self, speaker: str, shared_names: bool) -> str:
        """Unless names are shared, `spk00` of one recording is not `spk00` of another."""
        return speaker if shared_names else f"{self.name}/{speaker}"

    def within(self, start: float, end: float) -> "Labelled":
        regions = timeline.within(self.regions, start, end)
        return replace(self, reference=crop(self.reference, regions), regions=regions)


def read_data(
    folders: Sequence[Path], cache: Cache, progress: Progress = no_progress
) -> list[list[Labelled]]:
    """The recordings of each folder, or a `DataError` that names every problem in any of them."""
    places = [folder.resolve() for folder in folders]
    if len(set(places)) < len(places):
        raise DataError(f"{folders[0]}: cannot both train and validate; leave out --validation")
    problems: list[str] = []
    sets, seen = [], dict[str, Path]()
    for folder, place in zip(folders, places, strict=True):
        inner = [folder / each.relative_to(place) for each in places if place in each.parents]
        sets.append(recordings := list(_read_folder(folder, inner, cache, problems, progress)))
        problems += [
            f"{copy} and {each.audio}: the same recording is in two sets; remove one"
            for each in recordings
            for copy in sorted({seen[mark] for mark in each.marks & seen.keys()})
        ]
        seen |= {mark: each.audio for each in recordings for mark in each.marks}
    if problems:
        raise DataError("\n".join(problems))
    return sets


def write_labelled(folder: Path, name: str, audio: Audio, reference: Diarization) -> None:
    write_flac(folder / f"{name}.flac", audio)
    write_atomically(folder / f"{name}.rttm", format_rttm(reference, recording_id(name)).encode())


def hold_out(recordings: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Training and validation data. Whole recordings validate, for they bring new voices."""
    spoken = [recording for recording in recordings if recording.reference.turns]
    share, every = _HELD_OUT * speech_hours(spoken), round(1 / _HELD_OUT)
    chosen = spoken[every - 1 :: every] or [
        min(spoken, key=lambda each: abs(speech_hours([each]) - share))
    ]
    held = {mark for recording in chosen for mark in recording.marks}
    if training := [each for each in spoken if not each.marks & held]:
        return training, [each for each in spoken if each.marks & held]
    cuts = [(r, r.speech[-1, 1] - _HELD_OUT * np.ptp(r.speech)) for r in spoken]
    return [r.within(0, cut) for r, cut in cuts], [r.within(cut, np.inf) for r, cut in cuts]


def speech_hours(recordings: list[Labelled]) -> float:
    return sum(turn.duration for each in recordings for turn in each.reference.turns) / 3600


def _read_folder(
    folder: Path, inner: list[Path], cache: Cache, problems: list[str], progress: Progress
) -> Iterator[Labelled]:
    """Without the `inner` folders, which are sets of their own."""
    if not folder.is_dir():
        problems.append(f"{folder}: no such folder; give one that holds audio and RTTM files")
        return
    found, errors = find_recordings([folder])
    problems += map(str, errors.values())
    if errors:
        return
    files = {file for file in files_in(folder) if not any(map(file.is_relative_to, inner))}
    labels = sorted(file for file in files if file.suffix.lower() in _LABELS)
    # Letter case matters only where it tells two files apart.
    by_name = {(_stem(file).casefold(), file.suffix.lower()): file for file in labels}
    by_name |= {(_stem(file), file.suffix.lower()): file for file in labels}
    owners: dict[Path | None, Path] = {}
    for recording in tracked([each for each in found if each.path in files], "checking", progress):
        stem = _stem(recording.path)
        rttm, uem = (
            by_name.get((stem, suffix)) or by_name.get((stem.casefold(), suffix))
            for suffix in _LABELS
        )
        if rttm and rttm in owners:
            problems.append(f"{recording.path}: has the same labels as {owners[rttm]}; remove one")
        elif labelled := read_labelled(recording, rttm, uem, cache, problems):
            yield labelled
        owners |= dict.fromkeys((rttm, uem), recording.path)
    problems += [
        f"{file}: has no audio file of the same name; give each recording its own labels beside it"
        for file in labels
        if file not in owners
    ]


def read_labelled(
    recording: Recording, rttm: Path | None, uem: Path | None, cache: Cache, problems: list[str]
) -> Labelled | None:
    def attempt(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except DiarizeError as error:
            problems.append(str(error))
            return None

    known = len(problems)
    if rttm is None:
        problems.append(
            f"{recording.path}: has no labels; add {recording.path.stem}.rttm beside it"
        )
    heard = attempt(lambda: _identify(recording.path, cache))
    reference = (rttm and attempt(lambda: _own(read_rttm(rttm), rttm, recording))) or Diarization()
    spans = uem and attempt(lambda: _own(read_uem(uem), uem, recording))
    if heard is None:
        return None
    digest, duration = heard
    if spans:
        reference = crop(reference, timeline.union(spans))
    if (last := max((turn.end for turn in reference.turns), default=0)) > duration + _SLACK:
        problems.append(
            f"{rttm}: labels run to {last:.1f} s but the audio ends at {duration:.1f} s; "
            "mend them, or add a UEM file that ends in time"
        )
    if len(problems) > known:
        return None
    first = reference.turns[0].start if reference.turns else 0
    start = first if first > _LONGEST_HUSH else 0
    end = last if 0 < last < duration - _LONGEST_HUSH else duration
    regions = timeline.union(spans or [(start, end)])
    return Labelled(recording.name, recording.path, digest, reference, regions).within(0, duration)


def _identify(audio: Path, cache: Cache) -> tuple[str, float]:
    """The digest and duration. Only decoding tells the true length of a file."""
    try:
        digest = file_digest(audio)
    except OSError as error:
        raise AudioError(f"{audio}: {error.strerror}; check the path") from None

    def measure() -> Arrays:
        content, length = hashlib.sha256(), 0
        for block in decode(audio):
            content.update(block.data)
            length += len(block)
        return {"digest": np.array(content.hexdigest()), "length": np.array(length)}

    decoded = cache.arrays(("identity", digest), measure)
    return str(decoded["digest"]), int(decoded["length"]) / SAMPLE_RATE


def _own(by_id: dict[str, T], file: Path, recording: Recording) -> T | None:
    identity = Identity.of(recording.name)
    names = (identity.name, *identity.endings, recording.path.stem, recording.path.name)
    if strangers := [each for each in by_id if name_key(each) not in map(name_key, names)]:
        raise FormatError(
            f"{file}: holds the id {', '.join(sorted(strangers))}, not {recording_id(file.stem)}; "
            "check that these are the right labels, and change the id"
        )
    if len(by_id) > 1:
        raise FormatError(f"{file}: holds the ids {' and '.join(by_id)}; use only one")
    return next(iter(by_id.values()), None)


def crop(reference: Diarization, regions: Floats) -> Diarization:
    """The parts of the turns that lie in (regions, 2)."""
    spans = np.array([(turn.start, turn.end) for turn in reference.turns]).reshape(-1, 2)
    parts = zip(
        *(column.tolist() for column in timeline.crop(spans[:, 0], spans[:, 1], regions)),
        strict=True,
    )
    return Diarization(
        tuple(Turn(start, end, reference.turns[i].speaker) for start, end, i in parts)
    )


def _stem(file: Path) -> str:
    return unicodedata.normalize("NFC", str(file.with_suffix("")))
