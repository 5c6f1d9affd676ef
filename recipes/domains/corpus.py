"""Simulated conversations under five conditions, in an archive and a test set with other voices."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from diarize.audio import read_audio
from diarize.training.data import write_labelled
from diarize.training.simulation import Simulator
from diarize.training.sources import Sources
from recipes.bundled.simulate import read_sources, split_voices

CONDITIONS = ("clean", "telephone", "far", "music", "noise")

SECONDS = 60
_REVERBERANT = 0.2  # least share of a far-field response's energy that comes after 50 ms
_EARLY = 800  # samples


def condition_of(name: str) -> int:
    return CONDITIONS.index(name.partition("-")[0])


def write_corpus(data: Path, work: Path, sizes: dict[str, int]) -> None:
    """`sizes` gives the recordings of each condition in `archive` and in `test`."""
    wanted = [
        (part, f"{condition}-{number:03d}", [seed, condition_of(condition), number])
        for seed, part in enumerate(("archive", "test"))
        for condition in CONDITIONS
        for number in range(sizes[part])
    ]
    if not (
        missing := [each for each in wanted if not (work / each[0] / f"{each[1]}.rttm").exists()]
    ):
        return
    # No bundled model was trained on the test's voices.
    archive, test = (_simulators(each, data) for each in split_voices(read_sources(data)))
    simulators = {"archive": archive, "test": test}
    for part, name, seed in missing:
        conversation = simulators[part][condition_of(name)](np.random.default_rng([8, *seed]))
        write_labelled(work / part, name, *conversation)


def _simulators(sources: Sources, data: Path) -> list[Simulator]:
    def with_noises(pattern: str) -> Sources:
        files = sorted((data / "noise").glob(pattern))
        return replace(sources, noises=[read_audio(file) for file in files])

    ambient = with_noises("ambient_*")
    halls = [[each for each in room if _late_share(each) > _REVERBERANT] for room in sources.rooms]
    clean = Simulator(
        ambient, durations=(SECONDS, SECONDS), reverberant=0, telephone=0, noise_levels=(40, 50)
    )
    far = replace(ambient, rooms=[each for each in halls if each])
    return [
        clean,
        replace(clean, telephone=1, noise_levels=(25, 35)),
        replace(clean, sources=far, reverberant=1, noise_levels=(25, 35)),
        replace(clean, sources=with_noises("music_*"), noise_levels=(5, 12)),
        replace(clean, noise_levels=(5, 12)),
    ]


def _late_share(response: np.ndarray) -> float:
    return float(np.square(response[_EARLY:]).sum() / np.square(response).sum())
