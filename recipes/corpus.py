"""What a recipe needs to know of a corpus."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from diarize.audio import SAMPLE_RATE, decode
from diarize.errors import AudioError, DataError, require
from diarize.files import files_in
from diarize.formats.rttm import read_rttm
from diarize.progress import Progress
from diarize.result import Diarization

TRAINING, DEVELOPMENT, EVALUATION = SETS = ("training", "development", "evaluation")

_ROUNDING = 0.02  # seconds by which a sum may differ from the published one
# One UEM serves every microphone, and their recorders did not all stop at the same moment.
_LEAST_SHARE = 0.95


@dataclass(frozen=True)
class Entry:
    """One recording of a corpus."""

    name: str
    audio: Path
    reference: Diarization
    region: tuple[float, float] | None = None  # what is scored; None for all the audio

    @property
    def expected_duration(self) -> float:
        return self.region[1] if self.region else max(turn.end for turn in self.reference.turns)

    def check_duration(self, audio: Path, duration: float) -> None:
        if duration < _LEAST_SHARE * (expected := self.expected_duration):
            raise AudioError(f"{audio}: lasts {duration:.1f} s, not {expected:.1f} s; get it again")


@dataclass(frozen=True)
class Counts:
    """The size of a split, by which its references are told from other versions."""

    recordings: int
    turns: int
    speaker_seconds: float

    @classmethod
    def of(cls, references: Collection[Diarization]) -> "Counts":
        turns = [turn for reference in references for turn in reference.turns]
        return cls(len(references), len(turns), round(sum(turn.duration for turn in turns), 2))

    def check(self, references: Collection[Diarization], folder: Path, split: str) -> None:
        found = Counts.of(references)
        if (found.recordings, found.turns) != (self.recordings, self.turns) or (
            abs(found.speaker_seconds - self.speaker_seconds) > _ROUNDING
        ):
            raise DataError(
                f"{folder}: its {split} set has {found}, not the published {self}; "
                "delete the folder if it was downloaded, or else check out the pinned commit"
            )

    def __str__(self) -> str:
        return (
            f"{self.recordings} recordings, {self.turns} turns "
            f"and {self.speaker_seconds:.2f} s of speech"
        )


@dataclass(frozen=True)
class Description:
    """What the report says of the corpus."""

    title: str
    notes: tuple[str, ...]
    # DER by system, with reference speech regions under the forgiving protocol.
    published: Mapping[str, float]


@dataclass(frozen=True)
class Places:
    """Where a corpus lies. Only `downloads` is ever written to."""

    downloads: Path
    audio_copy: Path | None = None
    references_copy: Path | None = None

    def __post_init__(self) -> None:
        for copy in filter(None, (self.audio_copy, self.references_copy)):
            require(copy.is_dir(), f"{copy}: no such folder; check --corpus and --references")
            require(
                not self.downloads.resolve().is_relative_to(copy.resolve()),
                f"the recipe would write inside {copy}; choose a --work outside it",
            )

    @property
    def references(self) -> Path:
        return self.references_copy or self.downloads / "references"

    @cached_property
    def copied(self) -> dict[str, Path]:
        """The files of the user's copy by name, since every tool lays a corpus out its own way."""
        return {file.name: file for file in files_in(self.audio_copy)} if self.audio_copy else {}


class Corpus(Protocol):
    @property
    def variant(self) -> tuple[str, ...]:
        """The choices that set this use of the corpus apart, such as a microphone."""

    @property
    def description(self) -> Description: ...

    def settings(self, preset: str) -> dict[str, str]:
        """What this corpus changes in a preset."""

    def download(self, progress: Progress) -> None:
        """Fetch whatever is not on disk yet."""

    def sets(self) -> dict[str, list[Entry]]:
        """The recordings of each of `SETS`, once the references have their published counts."""


def decoded_duration(audio: Path) -> float:
    """Headers are no guide: many of AMI's disagree with their files."""
    return sum(map(len, decode(audio))) / SAMPLE_RATE


def read_reference(file: Path, name: str) -> Diarization:
    references = read_rttm(file)
    if references.keys() != {name} or not references[name].turns:
        raise DataError(f"{file}: does not hold the turns of {name} alone; get the published file")
    return references[name]
