"""The speaker index: who is in an archive, and where. Only linking and matching load slowly."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING

from diarize.errors import require
from diarize.files import file_digest, fingerprint
from diarize.linking import names, people, rows
from diarize.linking import recordings as stored
from diarize.linking.database import Database, SpeakerIndexError
from diarize.linking.people import Speaker
from diarize.linking.rows import value
from diarize.result import Diarization

if TYPE_CHECKING:
    from diarize.config import Config
    from diarize.linking.recognition import Gallery

logger = logging.getLogger(__name__)


class SpeakerIndex:
    """A file of voiceprints, which are personal data. Each change is made whole or not at all.

    `settings` are `linking=...` and `linking.key=value`. A speaker is given by label or by name.
    """

    def __init__(self, path: str | os.PathLike[str], *settings: str, create: bool = False) -> None:
        others, self._settings = split_settings(settings)
        require(not others, f"an index takes only settings of linking, not {' '.join(others)}")
        if settings:
            self.config.build("linking")  # so that a mistake is told before any long work
        self.path = Path(path)
        self._database = Database(self.path, create)

    @cached_property
    def config(self) -> Config:
        from diarize.config import Config, parse_overrides

        return Config.compose({"linking": "infomap"} | parse_overrides(self._settings))

    @property
    def embedder(self) -> str | None:
        with self._database.reading() as connection:
            return value(connection, "SELECT name FROM embedder")

    @property
    def fingerprint(self) -> str:
        """Changes whenever `recogniser` could give other names."""
        return fingerprint(file_digest(self.path), self.config.section("linking"))

    def check_embedder(self, embedder: str) -> None:
        self._compare_embedders(self.embedder, embedder)

    def add(self, results: Mapping[str, Diarization]) -> None:
        """Link the speakers of results, by the names of their recordings, with those here."""
        self.store((name, "", result) for name, result in results.items())
        self.link()

    def store(
        self,
        results: Iterable[tuple[str, str, Diarization]],
        again: bool = False,
        options: Collection[str] = (),
    ) -> None:
        """Keep each name, file digest and result until `link`. Known recordings only if `again`."""
        with self._database.writing() as connection:
            for name, content, result in results:
                self._admit(connection, result)
                content = content or rows.digest(result, name)
                if again or not stored.know(connection, name, content):
                    stored.store(connection, name, content, result, options)

    def note(self, contents: Mapping[str, str], others: Collection[str] = ()) -> set[str]:
        """List digests under their names, and under none but `others`. Give the unknown ones."""
        with self._database.writing() as connection:
            stored.unlist(connection, {*contents.values()}, {*contents, *others})
            pairs = contents.items()
            return {each for name, each in pairs if not stored.know(connection, name, each)}

    def move(self, renamings: Mapping[str, str]) -> None:
        """Give recordings their new names, by their old ones."""
        with self._database.writing() as connection:
            stored.move(connection, renamings)

    def options(self) -> dict[str, set[str] | None]:
        """By file digest, those that were stored. None where only `again` may replace a result."""
        with self._database.writing() as connection:  # which brings an old index up to date
            found = connection.execute("SELECT content, options FROM recordings")
            return {content: None if own is None else {*own.split()} for content, own in found}

    def held(self) -> AbstractContextManager[object]:
        """Keep writers waiting, this one included, while files are made from what is here."""
        return self._database.writing()

    def link(self) -> None:
        """Give each stored voice a speaker. Those who have one keep it."""
        with self._database.writing() as connection:
            self._link(connection)

    def speakers(self) -> list[Speaker]:
        """Those who talk most come first."""
        with self._database.reading() as connection:
            return people.everyone(connection)

    def result(self, recording: str) -> Diarization:
        """A recording's turns under today's labels and names."""
        with self._database.reading() as connection:
            return rows.read_result(connection, self._recordings(connection, recording)[0])

    def results(self, contents: Iterable[str]) -> Iterable[tuple[str, Diarization | None]]:
        """The known ones among file digests, with their results. A removed recording has None."""
        with self._database.reading() as connection:
            for content in contents:
                if recording := stored.with_content(connection, content):
                    yield content, rows.read_result(connection, recording)
                elif stored.is_removed(connection, content):
                    yield content, None

    def recogniser(self) -> Callable[[Diarization], Diarization]:
        """A function that puts the names now here on a result. Strangers keep their labels."""
        from diarize.linking.recognition import renamed

        embedder = self.embedder
        with self._database.reading() as connection:
            name_of = people.all_names(connection)
            gallery = self._gallery(connection) if name_of else None
        if not gallery:
            logger.warning("%s holds no names; `diarize speakers enrol` adds them", self.path)

        def recognise(result: Diarization) -> Diarization:
            self._compare_embedders(embedder, _embedder_of(result))
            found = gallery.identify([*result.voiceprints.values()]) if gallery else []
            pairs = zip(result.voiceprints, found, strict=False)
            return renamed(result, {own: name_of[each] for own, each in pairs if each in name_of})

        return recognise

    def enrol(self, name: str, sample: Diarization) -> str:
        """Name the voice of a sample, or the speaker here whose it is, and give the label."""
        from diarize.linking.recognition import main_voice

        name = names.tidy(name)
        with self._database.writing() as connection:
            self._admit(connection, sample)
            voiceprint, gallery = main_voice(sample), self._gallery(connection)
            (alike,) = gallery.identify([voiceprint]) if gallery else [None]
            name_of, speaker = people.all_names(connection), people.find(connection, name)
            if speaker is None:
                speaker = alike if alike and alike not in name_of else people.new(connection)
                people.rename(connection, speaker, name)
            if alike and alike != speaker:
                other = name_of.get(alike, names.label(alike))
                logger.warning("%s sounds like %s; merge them if they are one person", name, other)
            rows.insert_sample(connection, speaker, voiceprint)
        return names.label(speaker)

    def rename(self, speaker: str, name: str) -> None:
        with self._database.writing() as connection:
            people.rename(connection, self._speaker(connection, speaker), names.tidy(name))

    def merge(self, speaker: str, *others: str) -> None:
        """Make one person of several, with the first one's label and the first name among them."""
        with self._database.writing() as connection:
            kept, *rest = dict.fromkeys(self._speaker(connection, x) for x in (speaker, *others))
            require(bool(rest), "merging takes two different speakers or more")
            people.merge(connection, kept, rest)

    def remove(self, *speakers: str, recordings: Iterable[str] = ()) -> None:
        """Erase speakers and recordings. Neither comes back when the same files are added again."""
        with self._database.writing() as connection:
            self._link(connection)  # a stopped run may have left more of their voiceprints
            gone = [each for name in recordings for each in self._recordings(connection, name)]
            for speaker in [self._speaker(connection, each) for each in speakers]:
                people.remove(connection, speaker)
            for recording in gone:
                stored.remove(connection, recording)
            people.drop_unheard(connection)
        self._database.scrub()

    def _link(self, connection: Connection) -> None:
        if value(connection, "SELECT 1 FROM appearances WHERE speaker IS NULL"):
            people.link(connection, self.config.build("linking"))
        if value(connection, "SELECT 1 FROM recordings WHERE content IS NULL"):
            stored.drop_replaced(connection)
            people.drop_unheard(connection)

    def _gallery(self, connection: Connection) -> Gallery | None:
        from diarize.linking.recognition import Gallery

        appearances, _, speakers = rows.read_appearances(connection)
        (linked,), settings = (speakers >= 0).nonzero(), self.config.section("linking")
        bar = (settings["strictness"], settings["caution"])
        return Gallery(appearances[linked], speakers[linked], *bar) if len(linked) else None

    def _admit(self, connection: Connection, result: Diarization) -> None:
        embedder, held = _embedder_of(result), value(connection, "SELECT name FROM embedder")
        self._compare_embedders(held, embedder)
        if held is None:
            connection.execute("INSERT INTO embedder VALUES (?)", [embedder])

    def _compare_embedders(self, held: str | None, embedder: str) -> None:
        if embedder == "mfcc":
            raise SpeakerIndexError(
                "embedding=mfcc gives no voiceprints; leave out preset=classic or clustering=bic"
            )
        if held not in (None, embedder):
            raise SpeakerIndexError(
                f"{self.path} holds voices of the embedder {held}, which those of {embedder} "
                "would not match; use that embedder or another index"
            )

    def _speaker(self, connection: Connection, text: str) -> int:
        if found := people.find(connection, text):
            return found
        raise SpeakerIndexError(
            f"{self.path} has no speaker {text}; `diarize speakers list` shows them"
        )

    def _recordings(self, connection: Connection, name: str) -> list[int]:
        if found := stored.named(connection, name):
            return found
        raise SpeakerIndexError(
            f"{self.path} has no recording {name}; give its name as in the output folder"
        )


def split_settings(settings: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of diarizing, and those of linking."""
    ours = [each for each in settings if re.match(r"linking[.=]", each)]
    return [each for each in settings if each not in ours], ours


def _embedder_of(result: Diarization) -> str:
    if "embedding" not in result.models or not {*result.speakers} <= {*result.voiceprints}:
        raise SpeakerIndexError(
            "the result has no voiceprints; it must come straight from a Diarizer with an embedder"
        )
    return result.models["embedding"]
