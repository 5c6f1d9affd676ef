"""Each format, read back by a library that is not ours."""

import json
import random
from io import StringIO
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import srt
import webvtt
from material import ROOT
from praatio import textgrid
from pyannote.database.util import load_rttm

import diarize
from diarize import Cue, Diarization, Turn, Word
from diarize.errors import FormatError, OutputError, SettingError
from diarize.formats.document import read_document
from diarize.voiceprint import Voiceprint

NESTED = Diarization(
    (Turn(0, 10, "A", 0.9), Turn(4, 5, "Zoé B", 0.25), Turn(3661.5, 3662.25, "A", 0.5)),
    models={"embedding": "compact"},
    settings={"cutting.piece": 1.5},
    timings={"embedding": 0.5},
    duration=3700.0,
    voiceprints={"A": Voiceprint(np.array([[3, 0.1], [3, 7.9]], np.float32), 9.5)},
)
TURNS = [(0, 10, "A"), (4, 5, "Zoé B"), (3661.5, 3662.25, "A")]
ONE_AT_A_TIME = [(0, 4, "A"), (4, 5, "Zoé B"), (5, 10, "A"), (3661.5, 3662.25, "A")]
NAMES = ['"Jo", B', "a\n\nb", "x --> y", "<b>&amp;", "=cmd|x", "a\tb", "a b", "a_b", "é--", "b;-1"]
AWKWARD = Diarization(tuple(Turn(n, n + 1, name) for n, name in enumerate(NAMES)))
TEXTS = [*NAMES[1:], "one\n\n2\n00:00:01,000 --> 00:00:02,000"]
CUES = [Cue(n, n + 1, NAMES[n], (Word(n, n + 1, text),)) for n, text in enumerate(TEXTS)]


@pytest.fixture
def saved(tmp_path):
    def save(result, suffix, **options):
        diarize.save(result, path := tmp_path / f"a.{suffix}", overwrite=True, **options)
        return path

    return save


def flat(text):
    return " ".join(text.replace("\u2060", "").split())


def rows(result):
    return [(turn.start, turn.end, turn.speaker) for turn in result.turns]


def test_nested_turns_and_turns_that_share_a_start_come_one_at_a_time():
    assert rows(NESTED.exclusive) == ONE_AT_A_TIME
    assert [turn.confidence for turn in NESTED.exclusive.turns] == [0.9, 0.25, 0.9, 0.5]
    together = Diarization((Turn(0, 9, "A"), Turn(0, 2, "B")))
    assert rows(together.exclusive) == [(0, 2, "B"), (2, 9, "A")]


@pytest.mark.parametrize("seed", range(10))
def test_the_exclusive_view_and_talk_time_agree_with_pyannote(seed):
    rng = random.Random(seed)
    starts = [rng.randrange(60) for _ in range(25)]
    result = Diarization(tuple(Turn(s, s + rng.randint(1, 9), rng.choice("ABCD")) for s in starts))
    full, one = result.annotation, result.exclusive
    assert all(before.end <= turn.start for before, turn in pairwise(one.turns))
    assert one.annotation.get_timeline().support() == full.get_timeline().support()
    assert all(
        full.label_timeline(name).covers(one.annotation.label_timeline(name))
        for name in one.speakers
    )
    assert result.talk_time == {name: full.label_duration(name) for name in full.labels()}


def test_rttm(saved):
    tracks = load_rttm(saved(NESTED, "rttm"))["a"].itertracks(yield_label=True)
    assert [(*span, name.replace("_", " ")) for span, _, name in tracks] == TURNS
    assert len(diarize.load(saved(AWKWARD, "rttm")).speakers) == len(NAMES)


def test_srt(saved):
    cues = srt.parse(saved(NESTED, "srt").read_text("utf-8"))
    assert [
        (c.start.total_seconds(), c.end.total_seconds(), c.content) for c in cues
    ] == ONE_AT_A_TIME
    path = saved(AWKWARD, "srt", transcript=CUES)
    expected = [flat(f"{cue.speaker}: {cue.text}") for cue in CUES]
    assert [flat(cue.content) for cue in srt.parse(path.read_text("utf-8"))] == expected
    assert [flat(cue.text) for cue in diarize.attribute(AWKWARD, path)] == expected
    assert "<b>" not in path.read_text("utf-8")


def test_webvtt(saved):
    cues = webvtt.read(saved(NESTED, "vtt"))
    assert [(cue.start, cue.voice, cue.text) for cue in cues][1::2] == [
        ("00:00:04.000", "Zoé B", "Zoé B"),
        ("01:01:01.500", "A", "A"),
    ]
    path = saved(AWKWARD, "vtt", transcript=CUES)
    read = [(flat(cue.voice), flat(cue.text)) for cue in webvtt.read(path)]
    assert read == [(flat(cue.speaker), flat(cue.text)) for cue in CUES]
    assert path.read_text("utf-8").count("-->") == len(CUES)


def test_subtitles_stay_in_order_of_time_when_cues_that_overlap_are_split(saved):
    transcript = [{"start": 0, "end": 8, "text": "One. Two."}, {"start": 1, "end": 2, "text": "Oh"}]
    path = saved(Diarization((Turn(0, 4, "A"), Turn(4, 8, "B"))), "vtt", transcript=transcript)
    assert [cue.text for cue in webvtt.read(path)] == ["One.", "Oh", "Two."]


def test_csv(saved):
    table = pd.read_csv(saved(NESTED, "csv"))
    assert list(table.itertuples(index=False)) == [
        (*row, c) for row, c in zip(TURNS, (0.9, 0.25, 0.5), strict=True)
    ]
    path = saved(AWKWARD, "csv", transcript=CUES)
    table = pd.read_csv(path)
    assert [text.replace("'", "") for text in table.text] == list(map(flat, TEXTS))
    cells = [*table.speaker, *table.text, *path.read_text("utf-8").split(";")]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_audacity_labels(saved):
    def read(path):
        return pd.read_csv(StringIO(path.read_text("utf-8")), sep="\t", header=None, quoting=3)

    assert list(read(saved(NESTED, "audacity.txt")).itertuples(index=False)) == TURNS
    assert read(saved(AWKWARD, "audacity.txt", transcript=CUES)).shape == (len(CUES), 3)


def test_textgrid(saved):
    grid = textgrid.openTextgrid(saved(NESTED, "TextGrid"), False, reportingMode="error")
    assert (grid.tierNames, grid.maxTimestamp) == (("A", "Zoé B"), 3700)
    assert sorted(tuple(entry) for tier in grid.tiers for entry in tier.entries) == TURNS
    overlapping = [*CUES, Cue(2, 2, None, (Word(2, 2, "late"),))]
    grid = textgrid.openTextgrid(
        saved(AWKWARD, "TextGrid", transcript=overlapping), True, duplicateNamesMode="rename"
    )
    assert len(grid.tiers) == len(NAMES) + 1
    assert all(a.end == b.start for tier in grid.tiers for a, b in pairwise(tier.entries))
    expected = [*(flat(f"{cue.speaker}: {cue.text}") for cue in CUES), "late"]
    assert [entry.label for entry in grid.getTier("transcript").entries] == expected
    assert textgrid.openTextgrid(saved(Diarization(), "TextGrid"), False).tiers[0].entries == ()


def test_text_has_a_paragraph_for_each_speaker(saved):
    texts = {0: "Hello.", 1: "你", 2: "好", 4: "Yes.", 99: "[music]"}
    transcript = [{"start": at, "end": at + 1, "text": text} for at, text in texts.items()]
    assert saved(NESTED, "txt", transcript=transcript).read_text("utf-8") == (
        "[00:00:00 - 00:00:03] A: Hello. 你好\n\n"
        "[00:00:04 - 00:00:05] Zoé B: Yes.\n\n"
        "[00:01:39 - 00:01:40] [music]\n"
    )


def test_json_loads_back_whole_and_has_voiceprints_only_on_request(saved):
    path = saved(NESTED, "json")
    assert vars(diarize.load(path)) == vars(NESTED) | {"voiceprints": {}}
    assert [turn.confidence for turn in diarize.load(path).turns] == [0.9, 0.25, 0.5]
    assert json.loads(path.read_bytes())["speakers"][0] == {"name": "A", "talk_time": 10.75}
    path = saved(NESTED, "json", voiceprints=True)
    assert json.loads(path.read_bytes())["speakers"][0]["embedding"] == pytest.approx([0.6, 0.8])
    assert (diarize.load(path).voiceprints["A"].halves == NESTED.voiceprints["A"].halves).all()
    document = read_document(saved(AWKWARD, "json", transcript=CUES))
    assert (document.result, document.cues) == (AWKWARD, tuple(CUES))


def test_every_word_in_json_has_a_speaker_field(saved):
    transcript = [{"start": 1, "end": 2, "text": "near"}, {"start": 99, "end": 99, "text": "far"}]
    segments = json.loads(saved(NESTED, "json", transcript=transcript).read_bytes())["segments"]
    assert [word["speaker"] for each in segments for word in each["words"]] == ["A", None]


def test_a_result_of_version_1_opens():
    document = read_document(ROOT / "tests/stored/result-v1.json")
    assert rows(document.result) == [(0, 10, "A"), (4, 5, "Zoé B")]
    assert (document.result.turns[1].confidence, document.result.duration) == (0.25, 12)
    assert document.result.voiceprints["A"].vector == pytest.approx([0.6, 0.8])
    assert [(cue.speaker, cue.text) for cue in document.cues] == [
        ("A", "So then."),
        ("Zoé B", "Oui."),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer diarize"),
        ('"format": "diarize-result",', "", "not a result of diarize"),
        ('"start": 4', '"start": NaN', "item 2 of \"turns\": the start 'nan'"),
        ('"start": 4', '"start": 6', "before the start"),
        ('"speaker": "Zoé B"', '"speaker": 7', '"speaker" must be text'),
        ("0.25", "25", "confidence 25"),
        ('"halves": [', '"halves": [[1], ', '"halves" must be'),
    ],
)
def test_a_bad_result_is_named_with_its_cause(saved, old, new, message):
    path = saved(NESTED, "json", voiceprints=True)
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(FormatError, match=rf"a\.json: .*{message}"):
        diarize.load(path)


def test_saving_replaces_nothing_unasked(tmp_path):
    (path := tmp_path / "a.srt").write_text("mine")
    with pytest.raises(OutputError, match="overwrite=True"):
        diarize.save(NESTED, path)
    assert path.read_text() == "mine"
    with pytest.raises(SettingError, match="no format 'docx'"):
        diarize.save(NESTED, tmp_path / "a.docx")
