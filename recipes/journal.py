"""The steps of a run: what each was given, what it left and what it cost."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from diarize.errors import OutputError
from diarize.files import files_in, fingerprint, write_atomically
from recipes import memory


@dataclass(frozen=True)
class Step:
    inputs: str  # a fingerprint of all that it depends on
    outputs: str  # and one of the files that it left
    result: Any  # plain data
    seconds: float
    peak_bytes: int
    cpu_seconds: float = 0.0  # which other work on the machine disturbs less


class Journal:
    """Runs steps in a folder, and skips those whose inputs and outputs are as they were."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.folder, self._say = folder, say
        self.steps: dict[str, Step] = {}  # those of this run, in order, skipped or not
        self._file = folder / "steps.json"
        self._finished = self._read()
        self._write()

    def run(
        self,
        name: str,
        work: Callable[[], Any],
        inputs: object,
        outputs: Callable[[], Iterable[Path]] = tuple,
    ) -> None:
        given, step = fingerprint(inputs), self._finished.get(name)
        if step and step.inputs == given and _intact(list(outputs()), step.outputs):
            self._say(f"{name}: already done")
        else:
            self._say(f"{name} ...")
            memory.reset_peak()
            wall, cpu = time.monotonic(), time.process_time()
            result = work()
            wall, cpu = time.monotonic() - wall, time.process_time() - cpu
            step = Step(given, stamp(outputs()), result, wall, memory.peak_bytes(), cpu)
            self._finished[name] = step
            self._write()
        self.steps[name] = step

    def _read(self) -> dict[str, Step]:
        if not self._file.exists():
            # Steps replace what they find, so a folder that others have filled is not for them.
            if self.folder.is_dir() and any(files_in(self.folder)):
                raise OutputError(f"{self.folder} is not a recipe's folder; choose another --work")
            return {}
        try:
            return {
                name: Step(**step) for name, step in json.loads(self._file.read_bytes()).items()
            }
        except (ValueError, TypeError, AttributeError):
            raise OutputError(
                f"{self._file} is damaged; write {{}} in it to run every step again"
            ) from None

    def _write(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        steps = {name: asdict(step) for name, step in self._finished.items()}
        write_atomically(self._file, json.dumps(steps, indent=2).encode())


def _intact(paths: list[Path], earlier: str) -> bool:
    return all(path.exists() for path in paths) and stamp(paths) == earlier


def stamp(paths: Iterable[Path]) -> str:
    """A fingerprint of files and folders that goes by size and date, as make does."""
    files = (file for path in paths for file in (files_in(path) if path.is_dir() else [path]))
    states = ((file.name, file.stat()) for file in sorted(files) if file.exists())
    return fingerprint([(name, state.st_size, state.st_mtime_ns) for name, state in states])
