"""Seconds per audio hour from WAV file to RTTM text, warm, beside Senko on the same files."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
import typer

from benchmarks import arithmetic, figures
from benchmarks.peers.senko_client import running_senko
from benchmarks.wav import write_wav
from diarize import Diarizer
from diarize.audio import SAMPLE_RATE, read_audio
from diarize.corpus.inputs import find_recordings
from diarize.embedding.ecapa import Ecapa
from diarize.embedding.ecapa_tdnn import EcapaTdnn
from diarize.formats.rttm import format_rttm
from recipes.tables import add_row, start_table

NETWORKS = ("segmentation", "embedding")
_COLD_SENKO = (
    "import senko, sys; senko.Diarizer(device='cpu', warmup=False, quiet=True).diarize(sys.argv[1])"
)


class Timed:
    """A diarizer that gives the seconds it took, and adds up those of its stages."""

    def __init__(self, diarizer: Diarizer) -> None:
        self.diarizer, self.stages = diarizer, Counter()

    def __call__(self, wav: Path) -> float:
        started = time.perf_counter()
        result = self.diarizer(wav)
        format_rttm(result, wav.stem)
        self.stages.update(result.timings)
        return time.perf_counter() - started


def full_size(*settings: str) -> Diarizer:
    """The hub's architecture with random weights, which take as long as trained ones."""
    diarizer = Diarizer("embedding=compact", *settings)
    torch.manual_seed(0)
    embedder = Ecapa("ecapa", EcapaTdnn(1024).eval(), diarizer.blueprint.hardware).checked()
    diarizer.pipeline = replace(diarizer.pipeline, embedding=embedder)
    return diarizer


def cold_start(command: Callable[[int], list]) -> float:
    def seconds(number: int) -> float:
        started = time.perf_counter()
        subprocess.run(command(number), check=True, capture_output=True)
        return time.perf_counter() - started

    return median(map(seconds, range(3)))


def stage_cells(system: Timed, wavs: list[Path], rounds: int) -> list[str]:
    """Each stage's share of the time and, for the networks, of the speed of a large product."""
    total, operations = system.stages.total(), arithmetic.operations(system.diarizer, wavs)
    peak = arithmetic.peak(system.diarizer.blueprint.hardware)
    rest = total - sum(system.stages[stage] for stage in ("decoding", *NETWORKS))
    networks = (
        f"{system.stages[stage] / total:.0%} "
        f"({rounds * operations[stage] / system.stages[stage] / peak:.0%})"
        for stage in NETWORKS
    )
    return [f"{system.stages['decoding'] / total:.0%}", *networks, f"{rest / total:.0%}"]


def main(
    inputs: list[Path], senko: Path | None = None, rounds: int = 1, onnx: Path | None = None
) -> None:
    """The systems take turns, and the median round counts. --senko names the Python that has it."""
    ours = {
        "compact": Timed(Diarizer("embedding=compact")),
        "compact, int8": Timed(Diarizer("embedding=compact", "precision=int8")),
        "compact, float32": Timed(Diarizer("embedding=compact", "precision=float32")),
        "full-size ECAPA": Timed(full_size()),
        "full-size ECAPA, int8": Timed(full_size("precision=int8")),
        "full-size ECAPA, float32": Timed(full_size("precision=float32")),
    }
    systems: dict[str, Callable[[Path], float]] = dict(ours)
    if onnx:
        systems[onnx.stem] = Timed(Diarizer("embedding=onnx", f"embedding.path={onnx}"))
    with TemporaryDirectory() as scratch, running_senko(senko) if senko else nullcontext() as peer:
        if peer:
            systems["Senko"] = lambda wav: peer(wav).seconds
        audio = [read_audio(each.path) for each in find_recordings(inputs)[0]]
        hours = sum(map(len, audio)) / SAMPLE_RATE / 3600
        wavs = [write_wav(Path(scratch, f"{i}.wav"), samples) for i, samples in enumerate(audio)]
        clip = write_wav(Path(scratch, "clip.wav"), max(audio, key=len)[-30 * SAMPLE_RATE :])
        for system in systems.values():
            system(clip)
        for system in ours.values():
            system.stages.clear()
        times = [
            {name: sum(map(system, wavs)) for name, system in systems.items()}
            for _ in range(rounds)
        ]
        speeds = {name: median(each[name] for each in times) / hours for name in systems}
        figures.keep("seconds", speeds)

        print(
            f"{len(wavs)} recordings, {60 * hours:.1f} minutes, {torch.get_num_threads()} threads\n"
        )
        columns = ("System", "Seconds per audio hour", "Times Senko's speed", "decoding", *NETWORKS)
        start_table(*columns, "the rest")
        for name, speed in speeds.items():
            ratio = f"{speeds['Senko'] / speed:.1f}" if senko else ""
            stages = stage_cells(ours[name], wavs, rounds) if name in ours else [""] * 4
            add_row(name, f"{speed:.1f}", ratio, *stages)
        run = [sys.executable, "-m", "diarize", "run", clip, "embedding=compact", "--out"]
        cold = cold_start(lambda number: [*run, Path(scratch, str(number))])
        print(f"\nA cold `diarize run` on 30 s of audio takes {cold:.1f} s.")
        if senko:
            cold = cold_start(lambda _: [senko, "-c", _COLD_SENKO, clip])
            print(f"Senko, with its warm-up off, takes {cold:.1f} s.")


if __name__ == "__main__":
    typer.run(main)
