"""The recordings of an index: known by their digests, and listed under the names of their files."""

import unicodedata
from collections.abc import Collection, Mapping
from sqlite3 import Connection

from diarize.corpus.inputs import MEDIA_SUFFIXES
from diarize.linking import rows
from diarize.linking.rows import value
from diarize.result import Diarization


def with_content(connection: Connection, content: str) -> int | None:
    return value(connection, "SELECT id FROM recordings WHERE content = ?", content)


def is_removed(connection: Connection, content: str) -> bool:
    return bool(value(connection, "SELECT 1 FROM removed WHERE content = ?", content))


def named(connection: Connection, name: str) -> list[int]:
    """The current one, then earlier ones that have not gone on under another name."""
    query = (
        "SELECT recording FROM files AS own WHERE name = ? AND (is_current OR NOT EXISTS"
        " (SELECT 1 FROM files WHERE recording = own.recording AND is_current))"
        " ORDER BY is_current DESC"
    )
    stem, _, suffix = name.rpartition(".")
    given = [name, stem] if f".{suffix.lower()}" in {*MEDIA_SUFFIXES, ".rttm"} else [name]
    # macOS stores an accent apart from its letter, and a keyboard does not.
    accented = (unicodedata.normalize(form, each) for each in given for form in ("NFC", "NFD"))
    for spelling in (*given, *accented):
        if found := connection.execute(query, [_storable(spelling)]).fetchall():
            return [recording for (recording,) in found]
    return []


def know(connection: Connection, name: str, content: str) -> bool:
    """Whether it is here or was removed. If it is here, `name` stands for it from now on."""
    name, recording = _storable(name), with_content(connection, content)
    if not (recording or is_removed(connection, content)):
        return False
    connection.execute(
        "UPDATE files SET is_current = (recording IS ?2)"
        " WHERE name = ?1 AND is_current != (recording IS ?2)",
        [name, recording],
    )
    if recording:
        connection.execute("INSERT OR IGNORE INTO files VALUES (?, ?, 1)", [name, recording])
    return True


def store(
    connection: Connection, name: str, content: str, result: Diarization, options: Collection[str]
) -> None:
    """An earlier result stays until `drop_replaced`, so that its speakers keep their labels."""
    earlier = with_content(connection, content)
    connection.execute("DELETE FROM removed WHERE content = ?", [content])
    connection.execute("UPDATE recordings SET content = NULL WHERE id = ?", [earlier])
    recording = connection.execute(
        "INSERT INTO recordings VALUES (NULL, ?, ?)", [content, " ".join(sorted(options))]
    ).lastrowid
    rows.insert_result(connection, recording, result)
    if earlier:
        connection.execute(
            "INSERT INTO files SELECT name, ?, is_current FROM files WHERE recording = ?",
            [recording, earlier],
        )
        connection.execute("UPDATE files SET is_current = 0 WHERE recording = ?", [earlier])
    know(connection, name, content)


def drop_replaced(connection: Connection) -> None:
    """But for the last voiceprints of someone who has a name, which would be lost with them."""
    connection.execute(
        "WITH replaced AS (SELECT id FROM recordings WHERE content IS NULL)"
        " DELETE FROM appearances AS own WHERE recording IN replaced AND ("
        "  (SELECT key FROM speakers WHERE id = own.speaker) IS NULL OR EXISTS (SELECT 1"
        "  FROM appearances WHERE speaker = own.speaker AND ifnull(recording, 0) NOT IN replaced))"
    )
    connection.execute(
        "DELETE FROM recordings WHERE content IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM appearances WHERE recording = recordings.id)"
    )


def move(connection: Connection, renamings: Mapping[str, str]) -> None:
    connection.executemany(
        "UPDATE OR REPLACE files SET name = ? WHERE name = ?",
        [(_storable(new), _storable(old)) for old, new in renamings.items()],
    )


def unlist(connection: Connection, contents: Collection[str], kept: Collection[str]) -> None:
    """Take from these recordings every name but those that are `kept`."""
    kept = {*map(_storable, kept)}
    listed = connection.execute(
        "SELECT name, id, content FROM files JOIN recordings ON recording = id WHERE is_current"
    )
    connection.executemany(
        "DELETE FROM files WHERE name = ? AND recording = ?",
        [(name, own) for name, own, content in listed if content in contents and name not in kept],
    )


def remove(connection: Connection, recording: int) -> None:
    connection.execute(
        "INSERT OR IGNORE INTO removed"
        " SELECT content FROM recordings WHERE id = ? AND content NOT NULL",
        [recording],
    )
    connection.execute("DELETE FROM recordings WHERE id = ?", [recording])


def _storable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()  # a file name may be any bytes
