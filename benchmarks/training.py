"""What each trainer, with its defaults, makes of half an hour of one kind of recording.

The recordings are simulated. Those for training and those for the test share no voice, and no
bundled model was trained on any of the voices.
"""

import os
from dataclasses import replace
from enum import StrEnum
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.scaling import run_measured
from diarize import Diarizer
from diarize.audio import SAMPLE_RATE
from diarize.formats.rttm import read_rttm
from diarize.scoring import Score, score
from diarize.training.data import write_labelled
from diarize.training.simulation import Simulator
from recipes.bundled.simulate import read_sources
from recipes.tables import add_row, start_table

TRAINERS = {
    "sharc": ("train", "sharc"),
    "tune": ("tune",),
    "plda": ("train", "plda"),
    "e2e": ("train", "e2e"),
    "paper": ("train", "sharc", "preset=paper"),
}


class Kind(StrEnum):
    TELEPHONE = "telephone"
    ROOMS = "rooms"


def write_minutes(simulator: Simulator, folder: Path, minutes: float, seed: int) -> None:
    for number in count():
        audio, reference = simulator(np.random.default_rng([seed, number]))
        write_labelled(folder, f"call{number}", audio, reference)
        if (minutes := minutes - len(audio) / SAMPLE_RATE / 60) <= 0:
            return


def error_on(folder: Path, diarizer: Diarizer) -> Score:
    return sum(
        score(read_rttm(path.with_suffix(".rttm"))[path.stem], result)
        for path, result in diarizer.each(folder)
    )


def children_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main(data: Path, kind: Kind = Kind.TELEPHONE, trainers: str = ",".join(TRAINERS)) -> None:
    sources = read_sources(data)
    telephone = float(kind is Kind.TELEPHONE)
    with TemporaryDirectory() as scratch:
        training, test = Path(scratch, "training"), Path(scratch, "test")
        for folder, minutes, first in ((training, 30, 0), (test, 90, 4)):
            own = replace(sources, voices=sources.voices[first::8])
            simulator = Simulator(
                own, durations=(60, 300), reverberant=1 - telephone, telephone=telephone
            )
            write_minutes(simulator, folder, minutes, seed=10 + first)
        start_table("Command", "CPU seconds", "Peak memory, GB", "DER", "Confusion")
        error = error_on(test, Diarizer("embedding=compact"))
        add_row("none", "", "", f"{error.der:.2f}", f"{error.confusion:.2f}")
        for name in trainers.split(","):
            model, started = Path(scratch, name), children_cpu_seconds()
            cold = f"training.cache={model}-cache"  # so that embedding is timed too
            folders = "--data", training, "--out", model
            _, gigabytes = run_measured(*TRAINERS[name], "embedding=compact", cold, *folders)
            cost = f"{children_cpu_seconds() - started:.0f}", f"{gigabytes:.1f}"
            error = error_on(test, Diarizer(model=model))
            command = f"`{' '.join(TRAINERS[name])}`"
            add_row(command, *cost, f"{error.der:.2f}", f"{error.confusion:.2f}")


if __name__ == "__main__":
    typer.run(main)
