"""What runs on a cluster's nodes, and how a recording gets there."""

import logging
import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from diarize.cluster.joining import ClusterError
from diarize.diarizer import Diarizer, Outcome
from diarize.errors import AudioError, DiarizeError

_LARGEST_SENT = 1 << 30  # bytes of a recording that a worker cannot see


class Worker:
    def load(self, model: dict[str, bytes], settings: list[str], wanted: str) -> None:
        if wanted != release():
            raise ClusterError(f"it has diarize {release()}")
        with TemporaryDirectory(prefix="diarize-") as folder:
            for name, content in model.items():
                Path(folder, name).write_bytes(content)
            self.diarizer = Diarizer(*settings, model=folder)
        self.notes = BufferingHandler(capacity=100)
        logging.getLogger("diarize").addHandler(self.notes)

    def diarize(
        self, name: str, source: "bytes | _Sighting", options: dict[str, Any]
    ) -> tuple[Outcome, list[str]] | None:
        """The outcome and the notes on it, or None if the file is not to be seen from here."""
        self.notes.flush()
        with TemporaryDirectory(prefix="diarize-") as scratch:
            if isinstance(source, bytes):
                (path := Path(scratch, Path(name).name)).write_bytes(source)
            elif source.holds():
                path = source.path
            else:
                return None
            outcome: Outcome
            try:
                result, usual = self.diarizer(path, **options), self.diarizer.blueprint.settings
                # Only what a domain changed: the rest names this worker's copies of the models.
                own = {key: new for key, new in result.settings.items() if new != usual.get(key)}
                outcome = replace(result, settings=own)
            except DiarizeError as error:
                outcome = type(error)(str(error).replace(str(path), name))
        return outcome, [note.getMessage().replace(str(path), name) for note in self.notes.buffer]


@dataclass(frozen=True)
class _Sighting:
    """A file as the driver sees it. A worker may have none at that path, or another."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "_Sighting":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def holds(self) -> bool:
        return os.access(self.path, os.R_OK) and self == _Sighting.of(self.path)


def source_of(path: Path, is_sent: bool) -> bytes | _Sighting:
    """What a worker is given of a recording: its content, or where to look for it."""
    try:
        sighting = _Sighting.of(path)
        if is_sent and sighting.size > _LARGEST_SENT:
            raise AudioError(
                f"{path}: a worker cannot see it, and it is too large to send; "
                "put it on storage that every node has at the same path"
            )
        return path.read_bytes() if is_sent else sighting
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror}; check the path") from None


def release() -> str:
    return version("diarize-toolkit")
