"""Handing recordings to workers, and again to others when a worker is lost."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray

from diarize.cluster.joining import ClusterError, last_line
from diarize.cluster.worker import Worker, release, source_of
from diarize.corpus.inputs import Recording
from diarize.diarizer import Diarizer, Outcome
from diarize.errors import AudioError, DiarizeError, require
from diarize.model_writing import write_model
from diarize.progress import Progress, no_progress
from diarize.result import Diarization

logger = logging.getLogger(__name__)

TRIES = 3  # for each recording, and for each worker to start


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
                        source = source_of(errand.recording.path, errand.is_sent)
                        crew.assign(errand, source, options | {"speech": speech})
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
            loss = f"{errand.recording.path}: a worker was lost ({last_line(answer)})"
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
        self._briefing = (model, [f"device={device}", f"precision={precision}"], release())
        self._kind = ray.remote(num_cpus=1, num_gpus=int(device == "cuda"))(Worker)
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
                f"a worker cannot start ({last_line(error)}); "
                f"every node needs diarize {release()} in the Python that runs Ray"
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
