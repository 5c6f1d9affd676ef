"""Time and memory of fitting domains to many hours, apart from decoding and speech detection.

The hours are the frames of a smaller folder, joined at random into half hours and slightly
disturbed. Computing frames is timed on that folder and scaled up. Adaptation hears a fixed amount
of audio however large the archive is, so it is timed on the folder as it is.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from diarize.atlas import WORD, speech_frames
from diarize.audio import SAMPLE_RATE, read_audio
from diarize.corpus.inputs import find_recordings
from diarize.domains import report
from diarize.domains.archive import prepare
from diarize.domains.discovery import discover
from diarize.domains.samples import Sample
from recipes.memory import peak_bytes
from recipes.tables import add_row, start_table

_RECORDING = round(1800 / WORD)  # frames


class Timer:
    def __init__(self) -> None:
        self.seconds = np.zeros(2)  # on the clock, and of CPU time

    @contextmanager
    def __call__(self) -> Iterator[None]:
        self.seconds -= time.perf_counter(), time.process_time()
        yield
        self.seconds += time.perf_counter(), time.process_time()


def main(
    folder: Path,
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    hours: int = 60,
    domains: int = 8,
) -> None:
    adapter = prepare(*(settings or ["embedding=compact"]))
    values = adapter.blueprint.config.section("training")
    recordings, _ = find_recordings([folder])
    framing, finding, adapting = Timer(), Timer(), Timer()
    frames, lengths = [], []
    for recording in recordings:
        lengths.append(len(audio := read_audio(recording.path)) / SAMPLE_RATE)
        with framing():
            frames.append(speech_frames([audio]))

    random, archive = np.random.default_rng(0), []
    for first in random.integers(len(frames), size=2 * hours):
        own = np.concatenate(frames[first : first + 5])
        own = np.resize(own, (_RECORDING, own.shape[1]))
        archive.append((own * random.normal(1, 0.02, own.shape)).astype(own.dtype))
    with finding():
        atlas = discover(archive, domains, values["words"], values["starts"])
        placements = {str(number): atlas.place(each) for number, each in enumerate(archive)}
        report.summary(placements, [""] * domains, "")

    seconds = 60 * values["minutes"]
    with adapting():
        samples = [Sample(each.path, seconds) for each in recordings]
        mixtures = np.array([atlas.place(each).mixture for each in frames])
        adapter.pooled(samples).routes(samples, mixtures)
    sampled = np.minimum(lengths, seconds).sum()

    start_table("Step", "Hours timed", "Hours stated", "Seconds", "CPU time, s")
    for name, timer, timed, stated in (
        ("Frames, with speech detection", framing, sum(lengths), 3600 * hours),
        ("Codebook, topics and placing", finding, 3600 * hours, 3600 * hours),
        ("Adaptation", adapting, sampled, domains * values["recordings"] * seconds),
    ):
        wall, cpu = timer.seconds * stated / timed
        add_row(name, f"{timed / 3600:.1f}", f"{stated / 3600:.0f}", f"{wall:.0f}", f"{cpu:.0f}")
    print(f"\nPeak memory: {peak_bytes() / 1e9:.2f} GB")


if __name__ == "__main__":
    typer.run(main)
