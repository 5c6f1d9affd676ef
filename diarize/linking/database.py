"""The SQLite file behind a speaker index."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from diarize.errors import DiarizeError

_APPLICATION = int.from_bytes(b"DIAR")
_PATIENCE = 900  # seconds for which another writer is awaited
_FIRST_SCHEMA = """
    CREATE TABLE embedder (name TEXT NOT NULL);
    -- The number makes the label, and is never used again. `key` is the name as it is compared.
    CREATE TABLE speakers (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, key TEXT UNIQUE);
    -- `content` is a digest, or null once a new result is to take this one's place.
    CREATE TABLE recordings (id INTEGER PRIMARY KEY, content TEXT UNIQUE);
    -- Of a removed recording only the digest stays, so that it is not added again.
    CREATE TABLE removed (content TEXT PRIMARY KEY);
    -- Copies are one recording with several names. An edited file is one name with several.
    CREATE TABLE files (
        name TEXT NOT NULL,
        recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        is_current INTEGER NOT NULL,
        PRIMARY KEY (name, recording)
    );
    CREATE TABLE appearances (
        id INTEGER PRIMARY KEY,
        speaker INTEGER REFERENCES speakers ON DELETE CASCADE,  -- null until it is linked
        recording INTEGER REFERENCES recordings ON DELETE CASCADE,  -- null for an enrolled sample
        seconds REAL NOT NULL,
        turns TEXT NOT NULL  -- JSON: start, end and confidence of each
    );
    CREATE TABLE voiceprints (
        appearance INTEGER PRIMARY KEY REFERENCES appearances ON DELETE CASCADE,
        seconds REAL NOT NULL,
        halves BLOB NOT NULL  -- two vectors of little-endian 16-bit floats
    );
    CREATE INDEX files_by_recording ON files (recording);
    CREATE INDEX appearances_by_speaker ON appearances (speaker);
    CREATE INDEX appearances_by_recording ON appearances (recording)
"""
_UPGRADES = (  # the statements that lead from each version to the next
    f"{_FIRST_SCHEMA};\nPRAGMA application_id={_APPLICATION}",
    # Fingerprints of the options that were given: null if unknown, or after a removal or merge.
    "ALTER TABLE recordings ADD COLUMN options TEXT",
)
VERSION = len(_UPGRADES)


class SpeakerIndexError(DiarizeError):
    """A speaker index cannot be used, or does not hold what was asked for."""


class Database:
    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        if not os.path.lexists(path):
            if not create:
                raise SpeakerIndexError(
                    f"{path}: no such index; `diarize link` or `diarize speakers enrol` makes one"
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        with self.reading() as connection:
            is_empty = not self._version(connection)
        if is_empty:
            path.chmod(0o600)  # voices are personal data; the journal takes this mode too
            with self.writing():
                pass

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it happens or none, and no other writer comes in between.

        Only here is an index upgraded, so that one which is only read is never changed.
        """
        with self._connected() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if due := _UPGRADES[self._version(connection) :]:
                for statement in ";\n".join([*due, f"PRAGMA user_version={VERSION}"]).split(";\n"):
                    connection.execute(statement)
            yield connection
            connection.commit()

    def scrub(self) -> None:
        """Write the file anew: rows that once moved between pages can have left copies behind."""
        with self._connected() as connection:
            connection.execute("VACUUM")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            with closing(
                sqlite3.connect(address, timeout=_PATIENCE, isolation_level=None, uri=True)
            ) as connection:
                connection.execute("PRAGMA foreign_keys=ON")
                connection.execute("PRAGMA secure_delete=ON")
                yield connection
        except sqlite3.DatabaseError as error:
            raise SpeakerIndexError(
                f"{self.path}: cannot be used as a speaker index ({error})"
            ) from None

    def _version(self, connection: sqlite3.Connection) -> int:
        """0 for an empty file."""
        application, version = (
            connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if application != _APPLICATION and self.path.stat().st_size:
            raise SpeakerIndexError(f"{self.path} is not a speaker index; choose another file")
        if version > VERSION:
            raise SpeakerIndexError(f"{self.path} comes from a newer diarize; upgrade to use it")
        return int(version)
