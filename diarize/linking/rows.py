"""Results, voiceprints and speakers to the rows of an index, and back."""

import hashlib
import json
from collections import defaultdict
from sqlite3 import Connection
from typing import Any

import numpy as np

from diarize.arrays import Integers
from diarize.linking import names
from diarize.linking.appearances import Appearances
from diarize.result import Diarization, Turn
from diarize.voiceprint import Voiceprint

_HALF_PRECISION = np.dtype("<f2")


def value(connection: Connection, query: str, *parameters: object) -> Any:
    """The first field of the first row, or None."""
    return (connection.execute(query, parameters).fetchone() or [None])[0]


def digest(result: Diarization, name: str) -> str:
    """What a recording goes by if its file is not at hand."""
    voices = b"".join(_packed(voiceprint) for voiceprint in result.voiceprints.values())
    return hashlib.sha256(voices or name.encode(errors="backslashreplace")).hexdigest()


def insert_result(connection: Connection, recording: int | None, result: Diarization) -> None:
    """Its speakers are not linked yet."""
    turns = defaultdict(list)
    for turn in result.joined.turns:
        turns[turn.speaker].append((turn.start, turn.end, turn.confidence))
    for speaker, own in turns.items():
        _insert(connection, None, recording, own, result.voiceprints[speaker])


def insert_sample(connection: Connection, speaker: int, voiceprint: Voiceprint) -> None:
    query = "SELECT 1 FROM appearances JOIN voiceprints ON appearance = id"
    if not value(
        connection, f"{query} WHERE speaker = ? AND halves = ?", speaker, _packed(voiceprint)
    ):
        _insert(connection, speaker, None, [], voiceprint)


def read_result(connection: Connection, recording: int) -> Diarization:
    rows = connection.execute(
        "SELECT speaker, name, turns FROM appearances JOIN speakers ON speaker = speakers.id"
        " WHERE recording = ?",
        [recording],
    )
    turns = (
        Turn(start, end, name or names.label(speaker), confidence)
        for speaker, name, own in rows
        for start, end, confidence in json.loads(own)
    )
    return Diarization(tuple(turns)).joined


def read_appearances(connection: Connection) -> tuple[Appearances, Integers, Integers]:
    """With each one's row and speaker, or -1. A sample counts as a recording of its own."""
    numbers, halves = [], bytearray()
    for *fields, packed in connection.execute(
        "SELECT id, coalesce(speaker, -1), coalesce(recording, -id), voiceprints.seconds, halves"
        " FROM voiceprints JOIN appearances ON appearance = id ORDER BY appearance"
    ):
        numbers.append(fields)
        halves += packed
    table = np.array(numbers).reshape(-1, 4)
    ids, speakers, recordings = table[:, :3].T.astype(np.int64)
    vectors = np.frombuffer(halves, _HALF_PRECISION).reshape(len(ids), 2, -1 if halves else 0)
    return Appearances(vectors, table[:, 3], recordings), ids, speakers


def _insert(
    connection: Connection,
    speaker: int | None,
    recording: int | None,
    turns: list[tuple[float, float, float | None]],
    voiceprint: Voiceprint,
) -> None:
    seconds = sum(end - start for start, end, _ in turns)
    appearance = connection.execute(
        "INSERT INTO appearances VALUES (NULL, ?, ?, ?, ?)",
        [speaker, recording, seconds, json.dumps(turns)],
    ).lastrowid
    connection.execute(
        "INSERT INTO voiceprints VALUES (?, ?, ?)",
        [appearance, voiceprint.seconds, _packed(voiceprint)],
    )


def _packed(voiceprint: Voiceprint) -> bytes:
    return voiceprint.halves.astype(_HALF_PRECISION).tobytes()
