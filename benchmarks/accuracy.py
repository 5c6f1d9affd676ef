"""DER of every clustering method on labelled folders, with no collar and with overlap scored."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks import figures
from benchmarks.confidence import Calibration
from benchmarks.peers.senko_client import running_senko
from benchmarks.wav import write_wav
from diarize import Diarizer
from diarize.arrays import renumber
from diarize.audio import read_audio
from diarize.corpus.cache import Cache
from diarize.pipeline import Pipeline
from diarize.scoring import Score
from diarize.training.data import Labelled, read_data
from diarize.training.examples import Example, Listener, diarize_example
from recipes.tables import add_row, start_table

METHODS = {
    "AHC": ("clustering=ahc", "resegmentation=none"),
    "AHC + VBx + review": ("clustering=ahc",),
    "spectral": ("clustering=spectral", "resegmentation=none"),
    "SHARC": ("resegmentation=none",),
    "SHARC + VBx": ("review.relabel=false",),
    "SHARC + VBx + review": (),
}


def interval(scores: list[Score]) -> str:
    """Of the DER, from resampling recordings."""
    draws = np.random.default_rng(0).integers(len(scores), size=(1000, len(scores)))
    low, high = np.percentile([sum(scores[i] for i in draw).der for draw in draws], [2.5, 97.5])
    return f"{low:.1f}–{high:.1f}"


def print_heading(folder: Path) -> None:
    print(f"\n{folder}\n")
    start_table(
        "System", "DER", "95% interval", "Miss", "False alarm", "Confusion", "JER", "Right count"
    )


def print_row(system: str, scores: list[Score]) -> None:
    total = sum(scores)
    counted = sum(each.miscounted_speakers == 0 for each in scores)
    rates = (f"{rate:.1f}" for rate in (total.miss, total.false_alarm, total.confusion, total.jer))
    add_row(system, f"{total.der:.1f}", interval(scores), *rates, f"{counted}/{len(scores)}")


def with_true_labels(pipeline: Pipeline, example: Example) -> Score:
    labels = renumber(example.truth.argmax(1))
    return example.recording.score(pipeline.assembly(example.voices, labels))


def measure_ours(
    name: str, settings: list[str], recordings: list[Labelled], per_file: bool
) -> tuple[float, Calibration]:
    """Gives the DER and calibration of the default method."""
    diarizer = Diarizer(*settings)
    listen = Listener(diarizer.pipeline, diarizer.blueprint.config, Cache.at(None), False)
    examples = listen(recordings)
    for method, changes in METHODS.items():
        pipeline = Diarizer(*settings, *changes).pipeline
        results = [diarize_example(pipeline, each) for each in examples]
        scores = [each.score(result) for each, result in zip(recordings, results, strict=True)]
        print_row(f"{name}, {method}", scores)
    if per_file:
        for recording, score in zip(recordings, scores, strict=True):
            print_row(f"… on {recording.name}", [score])
    print_row(f"{name}, true labels", [with_true_labels(pipeline, each) for each in examples])
    references = (each.reference for each in recordings)
    return sum(scores).der, Calibration.of(zip(references, results, strict=True))


def measure_senko(python: Path, sets: list[list[Labelled]]) -> list[list[Score]]:
    """For each set, the better of its raw and merged turns."""
    best = []
    with TemporaryDirectory() as scratch, running_senko(python) as senko:
        for recordings in sets:
            answers = [
                (each, senko(write_wav(Path(scratch, "a.wav"), read_audio(each.audio))))
                for each in recordings
            ]
            kinds = (
                [each.score(getattr(answer, kind)) for each, answer in answers]
                for kind in ("raw", "merged")
            )
            best.append(min(kinds, key=lambda scores: sum(scores).der))
    return best


def main(
    folders: list[Path],
    onnx: Path | None = None,
    senko: Path | None = None,
    setting: list[str] | None = None,
    per_file: bool = False,
) -> None:
    """--onnx adds an embedder that SHARC never saw; --senko names the Python that has Senko."""
    embedders = {"compact": ["embedding=compact"]}
    if onnx:
        embedders[onnx.stem] = ["embedding=onnx", f"embedding.path={onnx}"]
    sets = read_data(folders, Cache.at(None))
    peer = measure_senko(senko, sets) if senko else None
    for number, recordings in enumerate(sets):
        print_heading(folders[number])
        errors, sentences = {}, []
        if peer:
            print_row("Senko", peer[number])
            errors["Senko"] = sum(peer[number]).der
        for name, settings in embedders.items():
            settings = [*settings, *(setting or [])]
            errors[name], sure = measure_ours(name, settings, recordings, per_file)
            sentences.append(
                f"{name}: the calibration error is {sure.error:.1f} points, and the least "
                f"confident tenth of the speech holds {sure.caught:.0f}% of the confusion."
            )
        print("", *sentences, sep="\n")
        if peer:
            figures.keep(f"der-{folders[number].name}", errors)


if __name__ == "__main__":
    typer.run(main)
