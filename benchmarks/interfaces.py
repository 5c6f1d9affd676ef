"""Time and peak memory of every command and public Python call, on a small and a large input."""

import json
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.outputs import whisper_json
from benchmarks.wav import write_wav
from diarize.audio import SAMPLE_RATE, read_audio
from diarize.corpus.inputs import find_recordings
from recipes.tables import add_row, start_table

_SMALL = 6  # recordings, the shortest
_DATA = "--data archive embedding=compact training.cache=cache1"
# A step costs the same with any amount of data, so a few show all that depends on it.
_STEPS = "training.loop.steps=10 training.loop.validations=1"

# Each runs in a folder with the labelled recordings in `archive`, and all of them in a row in
# `whole.wav`. `{n}` is 1 in the cold run and 2 in the warm one, so that no work is skipped.
COMMANDS = {
    "--help": "--help",
    "settings": "settings",
    "download": "download embedding=compact",
    "run FOLDER": "run archive embedding=compact --out results{n}",
    "run FOLDER, finished": "run archive embedding=compact --out results1",
    "run FILE --transcript": "run whole.wav embedding=compact --out whole{n} "
    "--transcript words.json --format json,srt",
    "run preset=classic": "run archive preset=classic --out classic{n}",
    "export": "export results1 --format json,csv,srt,textgrid --out exported{n}",
    "export --format html --audio": "export whole1/whole.json --format html --audio whole.wav "
    "--out page{n}",
    "score": "score --reference archive --hypothesis results1",
    "score --html": "score --reference archive --hypothesis results1 --html score{n}.html",
    "link": "link archive embedding=compact --out linked{n}",
    "link, up to date": "link archive --out linked1",
    "speakers list": "speakers list --index linked1/speakers.db",
    "speakers rename": "speakers rename VOICE_0001 Name --index linked{n}/speakers.db",
    "speakers enrol": "speakers enrol Other VOICE_0002 --index linked{n}/speakers.db",
    "speakers merge": "speakers merge VOICE_0003 VOICE_0004 --index linked{n}/speakers.db",
    "speakers remove": "speakers remove VOICE_0005 --index linked{n}/speakers.db",
    "train plda, which fills the cache": f"train plda {_DATA} training.cache=cache{{n}} "
    "--out plda{n}",
    "train sharc, 10 steps": f"train sharc {_DATA} {_STEPS} --out sharc{{n}}",
    "train e2e, 10 steps": f"train e2e {_DATA} {_STEPS} --out e2e{{n}}",
    "train embedder, 10 steps": f"train embedder {_DATA} {_STEPS} --out embedder{{n}}",
    "tune, 5 trials": f"tune {_DATA} training.trials=5 training.seed={{n}} --out tuned{{n}}",
    "domains fit": "domains fit archive --domains 2 preset=classic --out domains{n}",
    "domains assign": "domains assign archive --model domains1",
}
_DIARIZER = "diarizer = diarize.Diarizer('embedding=compact')"
_RESULT = "result = diarize.load('whole1/whole.json')"
# What only the cold run has to do first, and the call.
CALLS = {
    "Diarizer()": ("", _DIARIZER),
    "diarizer(path)": (_DIARIZER, "diarizer('whole.wav')"),
    "diarizer(array, rate)": (
        f"{_DIARIZER}; from scipy.io import wavfile; rate, array = wavfile.read('whole.wav')",
        "diarizer(array, rate)",
    ),
    "diarizer.each(folder)": (_DIARIZER, "list(diarizer.each('archive'))"),
    "load": ("", _RESULT),
    "save": (_RESULT, "diarize.save(result, 'saved{n}.json')"),
    "attribute": (_RESULT, "diarize.attribute(result, 'words.json')"),
    "result.exclusive, .overlaps, .annotation": (
        "",
        f"{_RESULT}; result.exclusive, result.overlaps, result.annotation",
    ),
    "scoring.score": (
        f"{_RESULT}; from diarize.scoring import score",
        "score(result, result.exclusive)",
    ),
    "SpeakerIndex, .speakers, .recogniser": (
        "from diarize.linking import SpeakerIndex",
        "index = SpeakerIndex('linked1/speakers.db'); index.speakers(); index.recogniser()",
    ),
}
_AS_COMMAND = """
from diarize.cli import main
sys.argv[1:] = {!r}.split()
try:
    main()
except SystemExit as stop:
    assert not stop.code
"""
_MEASURING = """
import json, sys, time
started, seconds = time.perf_counter(), []
root, first, *runs = sys.argv[1:]
sys.path.append(root)
import diarize
from recipes.memory import peak_bytes
exec(first)
for run in runs:
    exec(run)
    seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
print("\\n" + json.dumps([seconds, peak_bytes()]))
"""


def measure(folder: Path, first: str, call: str, runs: int) -> list[str]:
    """The seconds of each run in one new process, and its peak memory."""
    calls = [call.replace("{n}", str(number + 1)) for number in range(runs)]
    command = [sys.executable, "-c", _MEASURING, Path(__file__).parents[1], first, *calls]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = json.loads(done.stdout.splitlines()[-1])
    return [
        *(f"{each:.2f}" if each < 10 else f"{each:.0f}" for each in seconds),
        f"{peak / 1e9:.2f}",
    ]


def stock(folder: Path, recordings: list[Path]) -> float:
    """Give the hours of audio."""
    (folder / "archive").mkdir(parents=True)
    for recording in recordings:
        for file in (recording, recording.with_suffix(".rttm")):
            (folder / "archive" / file.name).symlink_to(file.resolve())
    audio = np.concatenate([read_audio(each) for each in recordings])
    write_wav(folder / "whole.wav", audio)
    hours = len(audio) / SAMPLE_RATE / 3600
    (folder / "words.json").write_text(whisper_json(hours, random.Random(0)))
    return hours


def main(labelled: Path, small_only: bool = False) -> None:
    """LABELLED is the large input: a folder of recordings with their RTTM files."""
    found = (each.path for each in find_recordings([labelled])[0])
    recordings = sorted(found, key=lambda path: path.stat().st_size)
    jobs = {f"diarize {name}": ("", _AS_COMMAND.format(line)) for name, line in COMMANDS.items()}
    with TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        print(f"Small: {_SMALL} recordings, {60 * stock(small, recordings[:_SMALL]):.1f} minutes.")
        if not small_only:
            print(f"Large: {len(recordings)} recordings, {stock(large, recordings):.1f} hours.\n")
        start_table("", "Small: cold, s", "Warm, s", "GB", "Large: cold, s", "GB")
        for name, job in (jobs | CALLS).items():
            of_large = ["", ""] if small_only else measure(large, *job, runs=1)
            add_row(f"`{name}`", *measure(small, *job, runs=2), *of_large)


if __name__ == "__main__":
    typer.run(main)
