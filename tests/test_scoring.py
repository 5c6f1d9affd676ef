"""Scores against independent answers, and the `diarize score` command."""

import json
import os
import random
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate

from diarize import Diarization, Turn
from diarize.cli import main
from diarize.errors import SettingError
from diarize.formats.rttm import read_rttm
from diarize.scoring import Score, score


def turns(*rows: tuple[float, float, str]) -> Diarization:
    return Diarization(tuple(Turn(*row) for row in rows))


def components(result: Score) -> tuple[float, ...]:
    errors = result.miss_seconds, result.false_alarm_seconds, result.confusion_seconds
    return result.speech_seconds, *errors


def random_conversation(rng: random.Random) -> Diarization:
    """Speakers overlap each other but not themselves, which pyannote.metrics would count twice."""
    rows = []
    for speaker in "ABCDE"[: rng.randint(1, 5)]:
        time = rng.uniform(0, 10)
        while time < 60:
            end = time + rng.uniform(0.1, 6)
            rows.append((time, end, speaker))
            time = end + rng.choice([0, rng.uniform(0.01, 20)])
    return turns(*rows)


def assert_agrees_with_pyannote(reference, hypothesis, uem, collar, skip_overlap):
    ours = score(reference, hypothesis, uem=uem, collar=collar, skip_overlap=skip_overlap)
    inputs = reference.annotation, hypothesis.annotation
    regions = Timeline([Segment(*region) for region in uem])
    der = DiarizationErrorRate(2 * collar, skip_overlap)(*inputs, uem=regions, detailed=True)
    expected = [der[key] for key in ("total", "missed detection", "false alarm", "confusion")]
    assert components(ours) == pytest.approx(expected, abs=1e-3)
    if der["total"]:
        jer = JaccardErrorRate(2 * collar, skip_overlap)(*inputs, uem=regions)
        assert ours.jer == pytest.approx(100 * jer, abs=1e-3)


@pytest.mark.parametrize("skip_overlap", [False, True])
@pytest.mark.parametrize("collar", [0.0, 0.25])
def test_agrees_with_plain_pyannote(collar, skip_overlap):
    rng = random.Random(0)
    for _ in range(25):
        uem = rng.choice([[(0, 70)], [(3.3, 31.7), (35.1, 58.9)]])
        pair = random_conversation(rng), random_conversation(rng)
        assert_agrees_with_pyannote(*pair, uem, collar, skip_overlap)


@pytest.mark.skipif("DIARIZE_DATA" not in os.environ, reason="DIARIZE_DATA is not set")
def test_agrees_with_plain_pyannote_on_real_references():
    folder = Path(os.environ["DIARIZE_DATA"], "references/voxconverse/dev")
    real = [each for path in sorted(folder.glob("*.rttm"))[:8] for each in read_rttm(path).values()]
    assert real
    for reference in real:
        late = turns(*((t.start + 0.7, t.end + 0.7, t.speaker) for t in reference.turns))
        assert_agrees_with_pyannote(reference, late, [(0, 2000)], 0.25, skip_overlap=False)


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_counting_frames_despite_self_overlap(seed):
    rng = random.Random(seed)
    reference, hypothesis = (
        turns(*((at, at + rng.randint(1, 8), rng.choice("ABC")) for at in rng.sample(range(40), 9)))
        for _ in range(2)
    )

    def talking(side, frame):
        return {turn.speaker for turn in side.turns if turn.start <= frame < turn.end}

    frames = [(talking(reference, frame), talking(hypothesis, frame)) for frame in range(50)]
    mappings = [dict(zip("ABC", order, strict=True)) for order in permutations("ABC")]
    correct = max(sum(m[name] in r for r, h in frames for name in h) for m in mappings)
    assert components(score(reference, hypothesis)) == (
        sum(len(r) for r, _ in frames),
        sum(max(0, len(r) - len(h)) for r, h in frames),
        sum(max(0, len(h) - len(r)) for r, h in frames),
        sum(min(len(r), len(h)) for r, h in frames) - correct,
    )


def test_the_collar_is_per_side():
    pair = turns((1, 11, "A")), turns((1.2, 11, "x"))
    assert score(*pair, uem=[(0, 12)], collar=0.25).der == 0
    assert score(*pair, uem=[(0, 12)]).der == pytest.approx(2)


def test_false_alarm_before_the_first_reference_turn_counts():
    result = score(turns((10, 20, "A")), turns((0, 20, "x")))
    assert (result.false_alarm_seconds, result.der) == (10, 100)


def test_a_region_may_be_endless_but_not_backwards():
    pair = turns((0, 10, "A")), turns((0, 8, "x"))
    assert score(*pair, uem=[(5, float("inf"))]).der == 40
    with pytest.raises(SettingError, match="ends before it starts"):
        score(*pair, uem=[(5, 2)])


def test_silence():
    silence, speech = turns(), turns((0, 5, "A"))
    results = score(silence, silence), score(silence, speech), score(speech, silence)
    assert [(each.der, each.jer) for each in results] == [(0, 0), (100, 100), (100, 100)]


def test_speakers_are_counted_in_the_uem_whatever_the_collar():
    reference = turns((0, 5, "A"), (6, 6.2, "B"), (20, 25, "C"))
    assert score(reference, reference, uem=[(0, 10)], collar=0.25).reference_speakers == 2


def test_totals_weigh_by_time_and_count_errors_do_not_cancel():
    split = score(turns((0, 90, "A")), turns((0, 80, "x"), (80, 90, "y")))
    merged = score(turns((0, 6, "A"), (6, 10, "B")), turns((0, 10, "x")))
    total = sum([split, merged])
    assert (total.der, total.confusion, total.speaker_count_error) == (14, 14, 1)
    assert total.jer == pytest.approx(100 * (1 / 9 + 0.4 + 1) / 3)


def rttm(recording: str, start: float = 0, duration: float = 10) -> str:
    return f"SPEAKER {recording} 1 {start} {duration} <NA> <NA> A <NA> <NA>\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Save files, run the command on them, and return its status, output and error lines."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options, reference="ref", hypothesis="hyp"):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        paths = ["--reference", reference, "--hypothesis", hypothesis]
        monkeypatch.setattr(sys, "argv", ["diarize", "score", *paths, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        report = json.loads(out) if out and "--json" in options else out
        return stop.value.code, report, err.splitlines()

    return run


def ders(report: dict) -> dict[str, float]:
    return {name: figures["der"] for name, figures in report["files"].items()}


def test_namesakes_in_two_folders_pair_up_with_their_uems(run):
    files = {
        "ref/2023/ep 1.rttm": rttm("ep 1"),
        "ref/2024/ep 1.rttm": rttm("ep_1", 20),
        "ref/2023/ep 1.uem": "ep_1 1 0 30",
        "ref/2024/ep 1.uem": "ep_1 1 0 25",
        "hyp/2023/ep 1.rttm": rttm("2023_ep_1", 1, 9),
        "hyp/2024/ep 1.rttm": rttm("2024_ep_1", 21, 9),
    }
    status, report, _ = run(files, "--json", "--uem", "ref")
    assert (status, ders(report)) == (0, {"2023/ep 1": 10, "2024/ep 1": 20})
    assert report["der"] == pytest.approx(100 * 2 / 15)


def test_namesakes_from_different_folders_do_not_pair_up(run):
    names = ["ref/2023", "ref/2024", "hyp/2023", "hyp/2025"]
    _, report, _ = run({f"{folder}/ep.rttm": rttm("ep") for folder in names}, "--json")
    assert ders(report) == {"2023/ep": 0, "2024/ep": 100}
    assert report["without_reference"] == ["2025/ep"]


def test_one_file_against_a_folder_names_what_is_unpaired(run):
    files = {
        "all.rttm": rttm("a") + rttm("b") + rttm("silent") + rttm("forgotten"),
        "hyp/a.rttm": rttm("a"),
        "hyp/test/b.rttm": rttm("test_b"),
        "hyp/silent.rttm": "",
        "hyp/extra.rttm": rttm("extra"),
    }
    status, report, _ = run(files, "--json", reference="all.rttm")
    assert (status, ders(report)) == (0, {"a": 0, "b": 0, "silent": 100, "forgotten": 100})
    assert (report["without_hypothesis"], report["without_reference"]) == (["forgotten"], ["extra"])


def test_two_named_files_pair_up_whatever_their_ids(run):
    files = {"a.rttm": rttm("x"), "b.rttm": rttm("y", 5, 5)}
    assert run(files, "--json", reference="a.rttm", hypothesis="b.rttm")[1]["der"] == 50


def test_a_repeated_recording_counts_once_or_is_refused(run):
    files = {
        "ref/all.rttm": rttm("a") + rttm("b"),
        "ref/each/a.rttm": rttm("a"),
        "ref/each/b.rttm": rttm("b", 1),
        "hyp/all.rttm": rttm("a") + rttm("b"),
    }
    status, report, errors = run(files, "--json")
    assert (status, report["speech_seconds"], report["left_out"]) == (1, 10, ["each/b"])
    assert "ref/all.rttm disagree about b" in errors[0]


@pytest.mark.parametrize("bad", ["ref/b.rttm", "hyp/b.rttm", "ref/b.uem"])
def test_a_bad_file_is_left_out_and_the_rest_is_scored(run, bad):
    files = {f"{side}/{name}.rttm": rttm(name) for side in ("ref", "hyp") for name in "ab"}
    files |= {"ref/a.uem": "a 1 0 10", "ref/b.uem": "b 1 0 10", bad: "oops 1"}
    status, table, errors = run(files, "--uem", "ref")
    assert (status, len(errors)) == (1, 1)
    assert f"{bad}, line 1" in errors[0]
    assert "Partial total 10.0 0.00" in " ".join(table.split())
    assert "Left out of the total because of errors: b" in table


def test_a_recording_that_the_uem_lacks_is_left_out(run):
    files = {"ref": rttm("a") + rttm("b"), "hyp": rttm("a") + rttm("b"), "uem": "a 1 0 10"}
    status, report, errors = run(files, "--json", "--uem", "uem")
    assert (status, report["left_out"]) == (1, ["b"])
    assert errors == ["error: uem has nothing for b, only for uem (id a)"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--collar", "-1"], "collar -1"),
        (["--collar", "nan"], "collar nan"),
        (["--uem", "nowhere"], "nowhere: cannot be read"),
        (["--uem", "other.uem"], "nothing for a"),
        (["--uem", "empty.uem"], "no regions"),
        (["--hypothesis", "other"], "ref has a, but other has b (id c)"),
    ],
)
def test_bad_input_gives_one_line(run, options, cause):
    files = {"ref/a.rttm": rttm("a"), "hyp/a.rttm": rttm("a"), "other/b.rttm": rttm("c")}
    status, out, errors = run(files | {"other.uem": "b 1 0 9", "empty.uem": ""}, *options)
    assert (status, out, len(errors)) == (1, "", 1)
    assert cause in errors[0]


def test_the_table_cuts_nothing_and_states_the_conventions(run):
    name = "[bold]" + "long" * 25
    files = {f"ref/{name}.rttm": rttm("a", 0, 1.5), f"hyp/{name}.rttm": rttm("a", 0, 12346.75)}
    _, table, _ = run(files, "--collar", "0.25", "--skip-overlap")
    row = [name, "1.0", "1234500.00", "0.00", "1234500.00", "0.00", "99.99", "1/1", "+0"]
    assert row in [line.split() for line in table.splitlines()]
    for convention in ("0.25 s on each side", "speech: not scored", "from 0 to the last turn"):
        assert convention in table


def test_imports_stay_light():
    program = (
        "import sys, diarize.cli; assert 'pyannote' not in sys.modules;"
        "import diarize.scoring.evaluation; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
