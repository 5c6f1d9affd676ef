"""`Diarizer.batch` on a running Ray cluster.

Workers get their models from this process and send results back to it, so they need no network,
no model folder and no output folder, and nothing is ever written twice.
"""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any

from diarize.corpus.inputs import Recording
from diarize.diarizer import Diarizer, Outcome
from diarize.errors import AudioError, DiarizeError, SettingError, require
from diarize.model_writing import write_model
from diarize.progress import Progress, no_progress
from diarize.result import Diarization

# Without this, Ray opens a socket towards a public DNS server to learn this machine's address.
# A process that only joins a cluster is told its address by the node.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
try:
    import ray
except ImportError:
    raise SettingError('a cluster needs Ray; pip install "diarize-toolkit[ray]"') from None

logger = logging.getLogger(__name__)

TRIES = 3  # for each recording, and for each worker to start
_LARGEST_SENT = 1 << 30  # bytes of a recording that a worker cannot see
_PATIENCE = 5.0  # seconds for the cluster to answer


class ClusterError(DiarizeError):
    """A cluster cannot be reached, or its workers fail."""


@contextmanager
def connection(address: str) -> Iterator[None]:
    """Be a driver of the cluster whose head is at `HOST:PORT`."""
    host, _, port = address.rpartition(":")
    require(
        bool(host) and "/" not in host and port.isdecimal() and int(port) < 1 << 16,
        f"give the cluster as HOST:PORT, as `ray start` prints it, not {address!r}",
    )
    try:
        # Ray would try a wrong address for minutes.
        socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError) as error:
        raise ClusterError(
            f"cannot join a Ray cluster at {address} ({_last_line(error)}); "
            "run on one of its nodes, with its address and token"
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


@dataclass
class _Errand:
    recording: Recording
    failures: int = 0
    is_sent: bool = False  # rather than read from where it lies


class Cluster:
    """A copy of `diarizer` for each GPU of the connected cluster, or else for each CPU."""

    def __init__(self, diarizer: Diarizer, device: str = "auto") -> None:
        require(device in ("auto", "cpu", "cuda"), "on a cluster, the device is auto, cpu or cuda")
        resources = ray.cluster_resources()
        gpus = 0 if device == "cpu" else int(resources.get("GPU", 0))
        self.device = "cuda" if gpus or device == "cuda" else "cpu"
        self._places = gpus if self.device == "cuda" else int(resources.get("CPU", 0))
        require(self._places > 0, f"the cluster has no node with the device {self.device}; add one")
        self._diarizer = diarizer

    def batch(
        self,
        recordings: Iterable[Recording],
        *,
        speech_of: Callable[[str], Diarization | None] = lambda name: None,
        progress: Progress = no_progress,
        **options: int | None,
    ) -> Iterator[tuple[Recording, Outcome]]:
        """Each recording once, in the order in which they are finished."""
        waiting = deque(map(_Errand, recordings))
        if not (left := len(waiting)):
            return
        crew = _Crew(self._diarizer, self.device, min(self._places, left))
        try:
            while left:
                finished: list[tuple[Recording, Outcome]] = []
                errand, answer = crew.next_answer()
                if errand is not None:
                    if (outcome := self._settle(errand, answer)) is None:
                        waiting.appendleft(errand)
                    else:
                        finished.append((errand.recording, outcome))
                # Workers get their next recordings first, so that they do not wait for the caller.
                while waiting and crew.idle:
                    errand = waiting.popleft()
                    try:
                        speech = speech_of(errand.recording.name)
                        crew.assign(errand, _source(errand), options | {"speech": speech})
                    except DiarizeError as error:
                        finished.append((errand.recording, error))
                left -= len(finished)
                yield from finished
        finally:
            crew.dismiss()

    def _settle(self, errand: _Errand, answer: Any) -> Outcome | None:
        """The outcome, or None if the recording gets another try."""
        if answer is None:
            errand.is_sent = True
            return None
        if isinstance(answer, ray.exceptions.RayError):
            errand.failures += 1
            loss = f"{errand.recording.path}: a worker was lost ({_last_line(answer)})"
            if errand.failures >= TRIES:
                return ClusterError(f"{loss} on each of {TRIES} tries; see Ray's logs")
            logger.warning("%s; trying again", loss)
            return None
        outcome, notes = answer
        for note in notes:
            logger.warning("%s", note)
        if isinstance(outcome, Diarization):
            settings = self._diarizer.blueprint.settings | {"device": self.device}
            return replace(outcome, settings={**settings, **outcome.settings})
        if not isinstance(outcome, AudioError):
            raise outcome  # a setting, which would fail every recording
        return outcome


class _Crew:
    """Workers that do one thing at a time. One that is lost is replaced."""

    def __init__(self, diarizer: Diarizer, device: str, size: int) -> None:
        with TemporaryDirectory(prefix="diarize-") as folder:
            write_model(Path(folder), diarizer.blueprint.config, diarizer.pipeline)
            model = ray.put({file.name: file.read_bytes() for file in Path(folder).iterdir()})
        precision = diarizer.blueprint.config.values["precision"]
        self._briefing = (model, [f"device={device}", f"precision={precision}"], _release())
        self._kind = ray.remote(num_cpus=1, num_gpus=int(device == "cuda"))(_Worker)
        self._busy: dict[ray.ObjectRef, tuple[Any, _Errand | None, int]] = {}
        self.idle: list[Any] = []
        for _ in range(size):
            self._hire()

    def assign(self, errand: _Errand, source: object, options: dict[str, Any]) -> None:
        worker = self.idle.pop()
        work = worker.diarize.remote(str(errand.recording.path), source, options)
        self._busy[work] = (worker, errand, 0)

    def next_answer(self) -> tuple[_Errand | None, Any]:
        """An errand with its worker's answer or error. None stands for a worker's start."""
        (work,), _ = ray.wait(list(self._busy))
        worker, errand, failed_starts = self._busy.pop(work)
        try:
            answer = ray.get(work)
        except ray.exceptions.RayError as error:
            ray.kill(worker)
            if errand or failed_starts + 1 < TRIES:
                self._hire(0 if errand else failed_starts + 1)
                return errand, error
            problem = (
                f"a worker cannot start ({_last_line(error)}); "
                f"every node needs diarize {_release()} in the Python that runs Ray"
            )
            if not (self._busy or self.idle):
                raise ClusterError(problem) from None
            logger.warning("%s", problem)
            return None, error
        self.idle.append(worker)
        return errand, answer

    def dismiss(self) -> None:
        if ray.is_initialized():
            for worker in (*self.idle, *(worker for worker, *_ in self._busy.values())):
                ray.kill(worker)

    def _hire(self, failed_starts: int = 0) -> None:
        worker: Any = self._kind.remote()
        self._busy[worker.load.remote(*self._briefing)] = (worker, None, failed_starts)


class _Worker:
    def load(self, model: dict[str, bytes], settings: list[str], release: str) -> None:
        if release != _release():
            raise ClusterError(f"it has diarize {_release()}")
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


def _source(errand: _Errand) -> bytes | _Sighting:
    path = errand.recording.path
    try:
        sighting = _Sighting.of(path)
        if errand.is_sent and sighting.size > _LARGEST_SENT:
            raise AudioError(
                f"{path}: a worker cannot see it, and it is too large to send; "
                "put it on storage that every node has at the same path"
            )
        return path.read_bytes() if errand.is_sent else sighting
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror}; check the path") from None


def _release() -> str:
    return version("diarize-toolkit")


def _last_line(error: Exception) -> str:
    """Ray's messages are long, and end with the cause."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return shorten(lines[-1], 120)
