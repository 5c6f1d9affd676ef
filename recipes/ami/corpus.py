"""AMI's Full-corpus-ASR partition, with the `only_words` references of BUT Speech@FIT."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from diarize.errors import DataError
from diarize.formats.uem import read_uem
from diarize.progress import Progress, tracked
from recipes.corpus import (
    DEVELOPMENT,
    EVALUATION,
    TRAINING,
    Counts,
    Description,
    Entry,
    Places,
    decoded_duration,
    read_reference,
)
from recipes.fetching import Check, fetch


class Microphone(StrEnum):
    HEADSET = "headset"
    SDM = "sdm"
    MDM = "mdm"


@dataclass(frozen=True)
class Release:
    audio_url: str
    references_url: str
    counts: Mapping[str, Counts]


COMMIT = "2509d8933721023fab4def2618aabd5c28eb82e9"
RELEASE = Release(
    "https://groups.inf.ed.ac.uk/ami/AMICorpusMirror/amicorpus",
    f"https://raw.githubusercontent.com/BUTSpeechFIT/AMI-diarization-setup/{COMMIT}",
    {
        "train": Counts(136, 66_816, 272_748.19),
        "dev": Counts(18, 8_664, 31_558.66),
        "test": Counts(16, 7_493, 30_713.92),
    },
)

SPLITS = {TRAINING: "train", DEVELOPMENT: "dev", EVALUATION: "test"}
LIST = "lists/{split}.meetings.txt"
RTTM = "only_words/rttms/{split}/{meeting}.rttm"
UEM = "uems/{split}/{meeting}.uem"
AUDIO = {
    Microphone.HEADSET: "{meeting}/audio/{meeting}.Mix-Headset.wav",
    Microphone.SDM: "{meeting}/audio/{meeting}.Array1-01.wav",
    Microphone.MDM: "beamformed/{meeting}/{meeting}_MDM8.wav",
}
WITHOUT_ARRAY = ("IS1003b", "IS1007d")  # their array recordings are lost

_TITLES = {
    Microphone.HEADSET: "AMI, headset mix",
    Microphone.SDM: "AMI, single distant microphone (SDM)",
    Microphone.MDM: "AMI, beamformed array (MDM)",
}
_MEETING = re.compile(r"[A-Z]{2}\d{4}[a-z]?")


@dataclass(frozen=True)
class Ami:
    release: Release
    places: Places
    microphone: Microphone

    @property
    def variant(self) -> tuple[str, ...]:
        return (self.microphone.value,)

    @property
    def description(self) -> Description:
        notes = [
            f"The references are `only_words` of BUTSpeechFIT/AMI-diarization-setup at "
            f"{COMMIT[:7]}. Errors against other AMI references cannot be compared with these.",
            "The segmentation model was reportedly trained on AMI, and the turn patterns on which "
            "the bundled SHARC was trained come from AMI's training set and VoxConverse's "
            "development set.",
        ]
        if self.microphone != Microphone.HEADSET:
            notes.append(f"{' and '.join(WITHOUT_ARRAY)} have no array audio and are left out.")
        published = {"SHARC + VBx": 2.11} if self.microphone == Microphone.MDM else {}
        return Description(_TITLES[self.microphone], tuple(notes), published)

    def settings(self, preset: str) -> dict[str, str]:
        published = {"clustering.k": "60", "clustering.threshold": "0"} if preset == "paper" else {}
        return {"training.shared_names": "true", **published}

    def download(self, progress: Progress) -> None:
        if not self.places.references_copy:
            for split in SPLITS.values():
                self._download_references(split, progress)
        entries = [entry for entries in self.sets().values() for entry in entries]
        if not self.places.audio_copy:
            for entry in tracked(entries, "recordings", progress):
                url = f"{self.release.audio_url}/{self._audio_name(entry.name)}"
                fetch([url], entry.audio, partial(_check_audio, entry=entry), progress)

    def sets(self) -> dict[str, list[Entry]]:
        return {name: self._entries(split) for name, split in SPLITS.items()}

    def _download_references(self, split: str, progress: Progress) -> None:
        def get(name: str, check: Check) -> Path:
            url = f"{self.release.references_url}/{name}"
            return fetch([url], self.places.references / name, check)

        meetings = _read_list(get(LIST.format(split=split), _read_list))
        for meeting in tracked(meetings, f"{split} references", progress):
            get(RTTM.format(split=split, meeting=meeting), partial(read_reference, name=meeting))
            get(UEM.format(split=split, meeting=meeting), partial(_read_region, meeting=meeting))

    def _entries(self, split: str) -> list[Entry]:
        folder = self.places.references
        entries = [
            Entry(
                meeting,
                self._audio(meeting),
                read_reference(folder / RTTM.format(split=split, meeting=meeting), meeting),
                _read_region(folder / UEM.format(split=split, meeting=meeting), meeting),
            )
            for meeting in _read_list(folder / LIST.format(split=split))
        ]
        self.release.counts[split].check([entry.reference for entry in entries], folder, split)
        lost = () if self.microphone == Microphone.HEADSET else WITHOUT_ARRAY
        return [entry for entry in entries if entry.name not in lost]

    def _audio_name(self, meeting: str) -> str:
        return AUDIO[self.microphone].format(meeting=meeting)

    def _audio(self, meeting: str) -> Path:
        folder = self.places.audio_copy or self.places.downloads / "amicorpus"
        usual = folder / self._audio_name(meeting)
        return self.places.copied.get(usual.name, usual)


def _read_list(file: Path) -> list[str]:
    if not file.is_file():
        raise DataError(
            f"{file}: no such file; --references takes a clone of AMI-diarization-setup"
        )
    meetings = file.read_text("utf-8", errors="replace").split()
    if not meetings or not all(map(_MEETING.fullmatch, meetings)):
        raise DataError(f"{file}: not a list of meetings; get the published file")
    return sorted(meetings)


def _read_region(file: Path, meeting: str) -> tuple[float, float]:
    regions = read_uem(file).get(meeting, [])
    if len(regions) != 1:
        raise DataError(f"{file}: does not hold one region of {meeting}; get the published file")
    return regions[0]


def _check_audio(file: Path, entry: Entry) -> None:
    """AMI publishes no checksums."""
    entry.check_duration(file, decoded_duration(file))
