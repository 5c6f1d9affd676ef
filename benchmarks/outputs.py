"""Time reading a transcript, putting speakers on it and each writer, for a long result.

python -m benchmarks.outputs [--hours 4]
"""

import argparse
import json
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import diarize
from diarize import Diarization, Turn
from diarize.outputs import SUFFIXES
from diarize.transcripts.reading import read_transcript
from recipes.tables import add_row, start_table

SPEAKERS = 30
WORDS_AN_HOUR = 10_000
WORDS_A_SEGMENT = 12


def conversation(hours: float, rng: random.Random) -> Diarization:
    """Turns of about three seconds, some of which overlap."""
    turns, start = [], 0.0
    while start < hours * 3600:
        end = start + rng.uniform(0.5, 6)
        speaker = f"SPEAKER_{rng.randrange(SPEAKERS):02d}"
        turns.append(Turn(round(start, 3), round(end, 3), speaker, rng.random()))
        start = end + rng.uniform(-0.4, 0.4)
    return Diarization(tuple(turns), duration=end)


def whisper_json(hours: float, rng: random.Random) -> str:
    step = 3600 / WORDS_AN_HOUR
    words = [
        {
            "word": f" word{rng.randrange(5000)}{'.' * (rng.random() < 0.1)}",
            "start": round(number * step, 2),
            "end": round((number + 0.9) * step, 2),
        }
        for number in range(round(hours * WORDS_AN_HOUR))
    ]
    groups = (words[at : at + WORDS_A_SEGMENT] for at in range(0, len(words), WORDS_A_SEGMENT))
    segments = [
        {
            "start": group[0]["start"],
            "end": group[-1]["end"],
            "text": "".join(word["word"] for word in group),
            "words": group,
        }
        for group in groups
    ]
    return json.dumps({"segments": segments})


def timed(work: str, call: Callable):
    wall, cpu = time.perf_counter(), time.process_time()
    value = call()
    add_row(work, f"{time.perf_counter() - wall:.2f}", f"{time.process_time() - cpu:.2f}")
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=4)
    hours, rng = parser.parse_args().hours, random.Random(0)
    result, save = conversation(hours, rng), diarize.save
    print(f"{hours} h, {len(result.turns)} turns, {hours * WORDS_AN_HOUR:.0f} words\n")
    start_table("Work", "Seconds", "CPU seconds")
    with TemporaryDirectory() as scratch:
        (whisper := Path(scratch, "whisper.json")).write_text(whisper_json(hours, rng))
        transcript = timed("read Whisper's JSON", partial(read_transcript, whisper))
        cues = timed("put speakers on it", partial(diarize.attribute, result, transcript))
        for name, suffix in SUFFIXES.items():
            timed(
                f"write {name}",
                partial(save, result, Path(scratch, f"a.{suffix}"), transcript=cues),
            )
        timed("load the JSON", partial(diarize.load, Path(scratch, "a.json")))
        timed("read the SRT", partial(read_transcript, Path(scratch, "a.srt")))


if __name__ == "__main__":
    main()
