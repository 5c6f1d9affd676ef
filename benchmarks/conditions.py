"""DER under each of several conditions, simulated with voices that no model was trained on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from benchmarks.accuracy import interval, with_true_labels
from diarize import Diarization, Diarizer, Turn
from diarize.audio import read_audio
from diarize.corpus.cache import Cache
from diarize.training.data import read_data, write_labelled
from diarize.training.examples import Example, Listener, diarize_example
from diarize.training.simulation import Simulator
from recipes.bundled.simulate import crowded, read_sources, split_voices, write_conversations
from recipes.tables import add_row, start_table

GUEST = "guest"


def programme(simulator: Simulator, hours: float, speakers: int, random: Generator) -> Diarization:
    """Real turn patterns one after another, each with people drawn from one cast."""
    turns, start = [], 0.0
    while start < 3600 * hours:
        pattern, duration = simulator.draw_pattern(random)
        if len(pattern.speakers) <= speakers:
            cast = dict(zip(pattern.speakers, random.permutation(speakers), strict=False))
            turns += [
                Turn(start + t.start, start + t.end, str(cast[t.speaker])) for t in pattern.turns
            ]
            start += duration
    return Diarization(tuple(turn for turn in turns if turn.end <= 3600 * hours))


def lecture(random: Generator) -> Diarization:
    """An hour of one voice, and ten seconds of a guest."""
    edges = np.r_[0, random.uniform(3, 30, 300).cumsum()]
    edges, guest = edges[edges < 3589].tolist(), random.integers(20, 180)
    edges[guest + 1] = edges[guest] + 10.5
    edges[guest + 2 :] = [each + 10.5 for each in edges[guest + 2 :]]
    spans = enumerate(pairwise(edges))
    return Diarization(
        tuple(Turn(a, b - 0.5, GUEST if n == guest else "lecturer") for n, (a, b) in spans)
    )


def write_sets(data: Path, work: Path) -> Iterator[Path]:
    _, sources = split_voices(read_sources(data))
    music = [read_audio(path) for path in sorted((data / "noise").glob("music*"))]
    plain = Simulator(sources, (60, 300), reverberant=0, telephone=0, noise_levels=(20, 35))
    conversations = {
        "close": (plain, 30),
        "short": (replace(plain, durations=(10, 30)), 60),
        "telephone": (replace(plain, telephone=1), 30),
        "music": (replace(plain, sources=replace(sources, noises=music), noise_levels=(5, 15)), 30),
        "far": (replace(plain, reverberant=1), 30),
        "crowded": (replace(plain, sources=crowded(sources, 15), durations=(400, 1200)), 8),
    }
    for seed, (name, (simulator, count)) in enumerate(conversations.items(), 10):
        write_conversations(simulator, work / name, range(count), seed)
        yield work / name
    random = np.random.default_rng(0)
    long = {
        "long": [programme(plain, 1, 4, random), programme(plain, 2, 21, random)],
        "lecture": [lecture(random) for _ in range(3)],
    }
    for name, references in long.items():
        for number, reference in enumerate(references):
            if not (work / name / f"{number}.rttm").exists():
                duration, random = (
                    max(turn.end for turn in reference.turns),
                    np.random.default_rng(number),
                )
                write_labelled(
                    work / name, str(number), plain.perform(reference, duration, random), reference
                )
        yield work / name


def print_row(name: str, examples: list[Example], ours: Diarizer, baseline: Diarizer) -> None:
    scores, of_ahc = (
        [each.recording.score(diarize_example(system.pipeline, each)) for each in examples]
        for system in (ours, baseline)
    )
    floor = sum(with_true_labels(ours.pipeline, each) for each in examples)
    counts = [len(each.recording.reference.speakers) for each in examples]
    hours = sum(np.ptp(each.recording.regions) for each in examples) / 3600
    add_row(
        name,
        f"{hours:.1f}",
        f"{min(counts)}–{max(counts)}",
        f"{sum(scores).der:.1f}",
        interval(scores),
        *(f"{rate:.1f}" for rate in (floor.der, sum(scores).confusion, sum(of_ahc).confusion)),
        f"{sum(each.miscounted_speakers == 0 for each in scores)}/{len(scores)}",
    )


def main(data: Path, work: Path = Path("exp/conditions"), precision: str = "auto") -> None:
    settings = ("embedding=compact", f"precision={precision}")
    ours, baseline = (
        Diarizer(*settings),
        Diarizer(*settings, "clustering=ahc", "resegmentation=none"),
    )
    cache, everything = Cache.at(None), []
    listen = Listener(ours.pipeline, ours.blueprint.config, cache, given_speech=False)
    errors = "DER", "95% interval", "With true labels", "Confusion", "AHC's"
    start_table("Condition", "Hours", "Speakers", *errors, "Right count")
    for folder in write_sets(data, work):
        everything += (examples := listen(read_data([folder], cache)[0]))
        print_row(folder.name, examples, ours, baseline)
    print_row("all", everything, ours, baseline)


if __name__ == "__main__":
    typer.run(main)
