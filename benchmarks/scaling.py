"""Time, peak memory and stability of `diarize run` on long simulated programmes of 50 speakers."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.conditions import programme
from benchmarks.scoring_speed import repeat
from benchmarks.wav import write_wav
from diarize import Diarization
from diarize.formats.rttm import read_rttm
from diarize.scoring import score
from diarize.training.simulation import Simulator
from recipes.bundled.simulate import crowded, read_sources
from recipes.tables import add_row, start_table

_LONGEST_SIMULATED = 4  # hours; a longer recording repeats these
# The peak that `getrusage` gives for a child includes its parent's.
_REPORTING_MEMORY = """
import atexit
from recipes.memory import peak_bytes
atexit.register(lambda: print(peak_bytes()))
import diarize.__main__
"""


def run_measured(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of a `diarize` command, on Linux."""
    started = time.perf_counter()
    command = [sys.executable, "-c", _REPORTING_MEMORY, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - started, int(output.split()[-1]) / 1e9


def write_programme(simulator: Simulator, hours: float, path: Path) -> Diarization:
    random, once = np.random.default_rng(0), min(hours, _LONGEST_SIMULATED)
    reference, times = programme(simulator, once, 50, random), round(hours / once)
    write_wav(path, simulator.perform(reference, 3600 * once, random), times)
    return repeat(reference, times, 3600 * once)


def main(data: Path, hours: str = "0.4,4,24") -> None:
    sources = crowded(read_sources(data), 4)
    simulator = Simulator(
        sources, speeds=(1,), alike=0, reverberant=0, telephone=0, noise_levels=(20, 35)
    )
    start_table("Hours", "Seconds, with start-up", "Peak memory, GB", "Speakers", "Found", "DER")
    for length in map(float, hours.split(",")):
        with TemporaryDirectory() as scratch:
            reference = write_programme(simulator, length, wav := Path(scratch, "long.wav"))
            seconds, gigabytes = run_measured("run", wav, "embedding=compact", "--out", scratch)
            result = read_rttm(wav.with_suffix(".rttm"))["long"]
        speakers = len(reference.speakers), len(result.speakers)
        der = score(reference, result).der
        add_row(f"{length:g}", f"{seconds:.1f}", f"{gigabytes:.2f}", *speakers, f"{der:.1f}")


if __name__ == "__main__":
    typer.run(main)
