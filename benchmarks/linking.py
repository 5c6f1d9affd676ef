"""Time, memory and accuracy of linking synthetic voices through a stored index."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from diarize import Diarization, Turn
from diarize.arrays import Floats, Integers, unit
from diarize.linking import SpeakerIndex
from diarize.scoring.clusters import greedy_error
from diarize.voiceprint import Voiceprint
from recipes.memory import peak_bytes
from recipes.tables import add_row, start_table

DIMENSION = 192
_IN_A_RECORDING = 4
_ADDED = 10  # recordings


class Population:
    """Half of the people are heard once, and a few hundreds of times.

    Voices fill some directions more than others, as real ones do. Strangers' similarities have a
    deviation of 0.1, and one person's recordings a similarity of about 0.7.
    """

    def __init__(self, appearances: int) -> None:
        self.random = np.random.default_rng(0)
        visits = self.random.zipf(1.9, appearances).clip(max=500)
        people = np.arange(appearances).repeat(visits)[:appearances]
        self.people: Integers = self.random.permutation(people)
        self.voices = unit(
            self._normal(people.max() + 1) * np.exp(-np.arange(DIMENSION) / 100, dtype=np.float32)
        )

    def heard(self, people: Integers) -> tuple[Floats, Floats]:
        """Halves and seconds."""
        seconds = np.exp(self.random.uniform(*np.log([10, 300]), len(people)))
        sessions = self.voices[people] + 0.55 * unit(self._normal(len(people)))
        noise = unit(self._normal(len(people), 2)) * np.sqrt(4 / seconds)[:, None, None]
        return (unit(sessions)[:, None] + noise).astype(np.float32) * 0.5**0.5, seconds

    def _normal(self, *shape: int) -> Floats:
        return self.random.standard_normal((*shape, DIMENSION), np.float32)


def recording(population: Population, people: Integers) -> Diarization:
    voiceprints = {
        str(n): Voiceprint(*each)
        for n, each in enumerate(zip(*population.heard(people), strict=True))
    }
    turns = tuple(Turn(n, n + 1, speaker) for n, speaker in enumerate(voiceprints))
    return Diarization(turns, {"embedding": "synthetic"}, voiceprints=voiceprints)


def main(sizes: str = "100000,1000000") -> None:
    headings = [
        "Voices",
        "Storing, s",
        "Linking, s",
        "CPU, s",
        "Peak memory, GB",
        "People found / true",
        "Clustering error, %",
        f"Adding {_ADDED} recordings, s",
    ]
    start_table(*headings)
    for size in sorted(map(int, sizes.split(","))):
        population = Population(size)
        casts = population.people.reshape(-1, _IN_A_RECORDING)
        with TemporaryDirectory() as scratch:
            index = SpeakerIndex(Path(scratch, "speakers.db"), create=True)
            started, cpu = time.perf_counter(), time.process_time()
            index.store((str(n), "", recording(population, cast)) for n, cast in enumerate(casts))
            stored = time.perf_counter()
            index.link()
            linked, cpu = time.perf_counter(), time.process_time() - cpu
            index.add({f"new {n}": recording(population, casts[n]) for n in range(_ADDED)})
            added = time.perf_counter()
            labels = labels_in(index, len(casts))
        cells = [
            f"{size:,}",
            f"{stored - started:.0f}",
            f"{linked - stored:.0f}",
            f"{cpu:.0f}",
            f"{peak_bytes() / 1e9:.1f}",
            f"{len(set(labels)):,} / {len(population.voices):,}",
            f"{100 * greedy_error(population.people, labels):.1f}",
            f"{added - linked:.1f}",
        ]
        add_row(*cells)


def labels_in(index: SpeakerIndex, recordings: int) -> list[str]:
    """Each voice has one second of its recording; a split voice's seconds may have been joined."""
    return [
        turn.speaker
        for number in range(recordings)
        for turn in index.result(str(number)).turns
        for _ in range(round(turn.duration))
    ]


if __name__ == "__main__":
    typer.run(main)
