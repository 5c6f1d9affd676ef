"""The classic system: DER with no collar and with overlap scored, speed, and memory."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.accuracy import print_heading, print_row
from benchmarks.scaling import run_measured
from benchmarks.scoring_speed import repeat
from benchmarks.wav import write_wav
from diarize import Diarizer
from diarize.audio import SAMPLE_RATE, decode, read_audio
from diarize.corpus.cache import Cache
from diarize.formats.rttm import read_rttm
from diarize.scoring import score
from diarize.training.data import read_data
from recipes.tables import add_row, start_table

CLASSIC = "preset=classic"
SWAMP = ("clustering.swamp=4", "clustering.penalty=2.5")
# By how a recording is heard, the ways of telling its voices apart.
SYSTEMS = {
    CLASSIC: {
        "classic": (),
        "with SWAMP": SWAMP,
        "without resegmentation": ("resegmentation=none",),
        "textbook criterion": ("clustering.most_evidence=1e9", "clustering.penalty=2.5"),
    },
    "segmentation=powerset": {"on the neural segmentation": ()},
    "segmentation=reference": {"on reference regions": ()},
}

app = typer.Typer(add_completion=False)


@app.command()
def accuracy(folders: list[Path]) -> None:
    for folder, recordings in zip(folders, read_data(folders, Cache.at(None)), strict=True):
        print_heading(folder)
        for hearing, variants in SYSTEMS.items():
            pipeline = Diarizer(hearing, "clustering=bic").pipeline
            given = [each.speech if "reference" in hearing else None for each in recordings]
            heard = [
                (each, pipeline.listen(decode(each.audio), speech=speech)[0], speech)
                for each, speech in zip(recordings, given, strict=True)
            ]
            for name, settings in variants.items():
                pipeline = Diarizer(hearing, "clustering=bic", *settings).pipeline
                scores = [
                    each.score(pipeline.attribute(voices, speech=speech))
                    for each, voices, speech in heard
                ]
                print_row(name, scores)


@app.command()
def speed(recording: Path, hours: float = 4) -> None:
    """An hour in a warm process, and `hours` through the command. The recording is repeated."""
    audio = read_audio(recording)
    (reference,) = read_rttm(recording.with_suffix(".rttm")).values()
    hour, length = np.resize(audio, 3600 * SAMPLE_RATE), len(audio) / SAMPLE_RATE
    times = max(1, round(3600 * hours / length))
    start_table(
        "System", "An hour, s", "Its CPU time, s", f"{hours:g} hours, s", "Peak memory, GB", "DER"
    )
    with TemporaryDirectory() as scratch:
        wav = write_wav(Path(scratch, "long.wav"), audio, times)
        for name, settings in (("classic", [CLASSIC]), ("with SWAMP", [CLASSIC, *SWAMP])):
            diarizer = Diarizer(*settings)
            diarizer(audio[: 60 * SAMPLE_RATE], SAMPLE_RATE, min_speakers=2)
            started = np.array([time.perf_counter(), time.process_time()])
            diarizer(hour, SAMPLE_RATE)
            wall, cpu = [time.perf_counter(), time.process_time()] - started
            seconds, gigabytes = run_measured("run", wav, *settings, "--out", scratch)
            result = read_rttm(wav.with_suffix(".rttm"))["long"]
            der = score(repeat(reference, times, length), result).der
            times_taken = f"{wall:.1f}", f"{cpu:.1f}", f"{seconds:.0f}"
            add_row(name, *times_taken, f"{gigabytes:.2f}", f"{der:.1f}")


if __name__ == "__main__":
    app()
