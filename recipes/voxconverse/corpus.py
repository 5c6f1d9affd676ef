"""VoxConverse 0.3. It has no training set, so its development set is divided."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from diarize.progress import Progress, tracked
from recipes.corpus import (
    DEVELOPMENT,
    EVALUATION,
    TRAINING,
    Counts,
    Description,
    Entry,
    Places,
    read_reference,
)
from recipes.fetching import check_md5, extract, fetch, open_archive


@dataclass(frozen=True)
class Release:
    audio_urls: tuple[str, ...]  # mirrors, tried in order
    references_url: str
    md5s: Mapping[str, str]
    counts: Mapping[str, Counts]


COMMIT = "24bf60be297701cd7e4ef18550c6d390c1b87365"
RELEASE = Release(
    (
        "https://mm.kaist.ac.kr/datasets/voxconverse/data",
        "https://www.robots.ox.ac.uk/~vgg/data/voxconverse/data",  # reportedly very slow
    ),
    f"https://github.com/joonson/voxconverse/archive/{COMMIT}.zip",
    {"dev": "2a6e07e7473d9841abb132554a698a36", "test": "834558bbd9b1ffd2d4893181556ceddd"},
    {"dev": Counts(216, 8_268, 70_733.32), "test": Counts(232, 19_479, 144_792.88)},
)

_SPLITS = ("dev", "test")
_REFERENCE = re.compile(rf"voxconverse-{COMMIT}/((?:dev|test)/[a-z]{{5}}\.rttm)")
_HOLD_OUT_EVERY = 5


@dataclass(frozen=True)
class VoxConverse:
    release: Release
    places: Places

    @property
    def variant(self) -> tuple[str, ...]:
        return ()

    @property
    def description(self) -> Description:
        notes = (
            f"The references are version 0.3, from joonson/voxconverse at {COMMIT[:7]}. Every "
            "fifth recording of its dev set is held out as development data, and the rest train.",
            "The segmentation model was reportedly trained on VoxConverse, and the turn patterns "
            "on which the bundled SHARC was trained come from AMI's training set and "
            "VoxConverse's development set.",
        )
        return Description("VoxConverse 0.3", notes, {"E2E-SHARC + VBx": 5.51})

    def settings(self, preset: str) -> dict[str, str]:
        return {"clustering.k": "30", "clustering.threshold": "0.8"} if preset == "paper" else {}

    def download(self, progress: Progress) -> None:
        if not self.places.references_copy:
            self._download_references()
        for split, entries in {split: self._entries(split) for split in _SPLITS}.items():
            missing = [entry for entry in entries if not entry.audio.exists()]
            if missing and (file := self._archive(split, progress)):
                with open_archive(file) as archive:
                    members = {Path(member).name: member for member in archive.namelist()}
                    for entry in tracked(missing, f"unpacking {split}", progress):
                        name = entry.audio.name
                        extract(archive, members.get(name, name), entry.audio)

    def sets(self) -> dict[str, list[Entry]]:
        training = self._entries("dev")
        held_out = training[::_HOLD_OUT_EVERY]
        del training[::_HOLD_OUT_EVERY]
        return {TRAINING: training, DEVELOPMENT: held_out, EVALUATION: self._entries("test")}

    def _download_references(self) -> None:
        target = self.places.downloads / f"voxconverse-{COMMIT}.zip"
        # GitHub does not promise the same bytes twice, so the counts stand in for a checksum.
        with open_archive(fetch([self.release.references_url], target, _check_zip)) as archive:
            for match in filter(None, map(_REFERENCE.fullmatch, archive.namelist())):
                extract(archive, match[0], self.places.references / match[1])

    def _archive(self, split: str, progress: Progress) -> Path | None:
        """The checked archive of a split, or None if the user's copy comes without it."""
        name, check = _archive_name(split), partial(check_md5, expected=self.release.md5s[split])
        if not self.places.audio_copy:
            urls = [f"{mirror}/{name}" for mirror in self.release.audio_urls]
            return fetch(urls, self.places.downloads / name, check, progress)
        if file := self.places.copied.get(name):
            check(file)
        return file

    def _entries(self, split: str) -> list[Entry]:
        folder = self.places.references
        entries = [
            Entry(file.stem, self._audio(split, file.stem), read_reference(file, file.stem))
            for file in sorted((folder / split).glob("[a-z]*.rttm"))
        ]
        self.release.counts[split].check([entry.reference for entry in entries], folder, split)
        return entries

    def _audio(self, split: str, name: str) -> Path:
        copy, copied, file = self.places.audio_copy, self.places.copied, f"{name}.wav"
        if copy and _archive_name(split) not in copied:
            return copied.get(file, copy / file)
        return copied.get(file, self.places.downloads / split / file)


def _archive_name(split: str) -> str:
    return f"voxconverse_{split}_wav.zip"


def _check_zip(file: Path) -> None:
    with open_archive(file) as archive:
        for member in filter(_REFERENCE.fullmatch, archive.namelist()):
            archive.read(member)  # which checks its CRC
