"""The speakers of an index: their numbers, their names, and the voices that are theirs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np

from diarize.arrays import Integers, Labels
from diarize.linking import names, rows
from diarize.linking.appearances import Appearances
from diarize.linking.database import SpeakerIndexError
from diarize.linking.rows import value


@dataclass(frozen=True)
class Speaker:
    label: str
    name: str | None
    seconds: dict[str, float]  # by recording


def everyone(connection: Connection) -> list[Speaker]:
    speakers = {
        number: Speaker(names.label(number), name, {})
        for number, name in connection.execute("SELECT id, name FROM speakers")
    }
    for number, recording, seconds in connection.execute(
        "SELECT speaker, name, sum(seconds) FROM appearances JOIN files USING (recording)"
        " WHERE is_current AND speaker NOT NULL GROUP BY name, speaker ORDER BY name"
    ):
        speakers[number].seconds[recording] = seconds
    return sorted(speakers.values(), key=lambda speaker: -sum(speaker.seconds.values()))


def all_names(connection: Connection) -> dict[int, str]:
    return dict(connection.execute("SELECT id, name FROM speakers WHERE key NOT NULL"))


def find(connection: Connection, text: str) -> int | None:
    """By label or by name."""
    query = "SELECT id FROM speakers WHERE id = ? OR key = ?"
    return value(connection, query, names.number_in(text), names.key(text))


def new(connection: Connection) -> int:
    return int(connection.execute("INSERT INTO speakers DEFAULT VALUES").lastrowid or 0)


def link(
    connection: Connection, linker: Callable[[Appearances, Integers, Collection[int]], Labels]
) -> None:
    appearances, ids, speakers = rows.read_appearances(connection)
    groups = linker(appearances, speakers, all_names(connection))
    is_new, speaker_of = speakers < 0, np.full(len(ids), -1)
    speaker_of[groups[~is_new]] = speakers[~is_new]
    for appearance, group in zip(ids[is_new].tolist(), groups[is_new], strict=True):
        if speaker_of[group] < 0:
            speaker_of[group] = new(connection)
        connection.execute(
            "UPDATE appearances SET speaker = ? WHERE id = ?", [int(speaker_of[group]), appearance]
        )


def rename(connection: Connection, speaker: int, name: str) -> None:
    if (holder := find(connection, name)) and holder != speaker:
        raise SpeakerIndexError(
            f"{names.label(holder)} is already called {name}; merge them if they are one person"
        )
    connection.execute(
        "UPDATE speakers SET name = ?, key = ? WHERE id = ?", [name, names.key(name), speaker]
    )


def merge(connection: Connection, kept: int, others: list[int]) -> None:
    name = next(filter(None, map(all_names(connection).get, (kept, *others))), None)
    for other in others:
        _protect_correction(connection, other)
        connection.execute("UPDATE appearances SET speaker = ? WHERE speaker = ?", [kept, other])
        connection.execute("DELETE FROM speakers WHERE id = ?", [other])
    if name:
        rename(connection, kept, name)


def remove(connection: Connection, speaker: int) -> None:
    _protect_correction(connection, speaker)
    connection.execute("DELETE FROM speakers WHERE id = ?", [speaker])


def drop_unheard(connection: Connection) -> None:
    connection.execute(
        "DELETE FROM speakers"
        " WHERE NOT EXISTS (SELECT 1 FROM appearances WHERE speaker = speakers.id)"
    )


def _protect_correction(connection: Connection, speaker: int) -> None:
    """Other options must not have their recordings diarized again, which would bring them back."""
    connection.execute(
        "UPDATE recordings SET options = NULL"
        " WHERE id IN (SELECT recording FROM appearances WHERE speaker = ?)",
        [speaker],
    )
