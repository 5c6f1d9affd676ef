"""Transcripts as recognisers write and people save them, and who said each word."""

import json
import random
from dataclasses import dataclass

import pytest

import diarize
from diarize import Diarization, Turn
from diarize.errors import FormatError
from diarize.transcripts.ctm import read_ctm
from diarize.transcripts.reading import read_transcript, transcript_finder


def result(*turns):
    return Diarization(tuple(Turn(start, end, speaker) for speaker, start, end in turns))


def said(turns, transcript):
    return [(cue.speaker, cue.text) for cue in diarize.attribute(turns, transcript)]


def segment(*words, **more):
    """From (text, start, end), in openai-whisper's layout."""
    listed = [dict(zip(("word", "start", "end"), word, strict=False)) for word in words]
    text = "".join(word[0] for word in words)
    return {"start": words[0][1], "end": words[-1][2], "text": text, "words": listed} | more


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


TWO = result(("A", 0, 2), ("B", 2, 6))
WORDS = [(" Ça", 0.5, 1.0), (" va?", 1.0, 1.8), (" Très", 2.2, 2.6), (" bien.", 2.6, 3.5)]
BARE = [{"word": text.strip(), "start": start, "end": end} for text, start, end in WORDS]
SAID = [("A", "Ça va?"), ("B", "Très bien.")]
WHOLE = segment(*WORDS)


def offsets(text, start, end):
    return {"text": text, "offsets": {"from": round(1000 * start), "to": round(1000 * end)}}


LAYOUTS = {
    "openai-whisper": {"text": WHOLE["text"], "segments": [WHOLE], "language": "fr"},
    "faster-whisper": [WHOLE],
    "faster-whisper without words": [WHOLE | {"words": None}],
    "faster-whisper 1.0": [WHOLE | {"words": [[s, e, text, 0.9] for text, s, e in WORDS]}],
    "WhisperX": {"segments": [WHOLE | {"words": BARE}], "word_segments": BARE},
    "WhisperX with an unaligned word": {
        "segments": [WHOLE | {"words": [*BARE[:3], {"word": "bien."}]}]
    },
    "whisper.cpp": {
        "transcription": [
            offsets(WHOLE["text"], 0.5, 3.5)
            | {"tokens": [offsets("[_BEG_]", 0, 0), *(offsets(*word) for word in WORDS)]}
        ]
    },
    "transformers by word": {"chunks": [{"text": t, "timestamp": [s, e]} for t, s, e in WORDS]},
    "transformers with an open end": {
        "chunks": [
            {"text": " Ça va?", "timestamp": [0, 2]},
            {"text": " Très bien.", "timestamp": [2, None]},
        ]
    },
    "words apart, without punctuation": {
        "text": WHOLE["text"],
        "words": [word | {"word": word["word"].strip("?.").lower()} for word in BARE],
    },
    "words beside segments": {"segments": [WHOLE | {"words": None}], "words": BARE},
    "a list of words": BARE,
    "times of the whole beside its segments": WHOLE | {"words": [], "segments": [WHOLE]},
    "null for the text of a silence": [{"start": 0, "end": 0.5, "text": None}, WHOLE],
    "chunks that have only words": {"chunks": [{"words": BARE}]},
    "a table's text for numbers": [
        WHOLE
        | {"words": [word | {"start": str(word["start"])} for word in BARE[:2]]}
        | {"start": "0.5", "end": "NaN", "text": " Ça va?"},
        WHOLE | {"start": 2.2, "end": "", "text": " Très bien.", "words": BARE[2:]},
    ],
}
FILES = {
    "a.srt": "1\n00:00:00,500 --> 00:00:01,800\nÇa va?\n\n"
    "2\n00:00:02,200 --> 00:00:03,500\nTrès bien.\n",
    "a.vtt": "WEBVTT\n\n00:00.500 --> 00:01.800\nÇa va?\n\n00:02.200 --> 00:03.500\nTrès bien.\n",
    "a.ctm": "é 1 0.5 0.5 Ça 0.9\né 1 1.0 0.8 va?\n\né 1 2.2 0.4 Très\né 1 2.6 0.9 bien. 1\n",
    "a.jsonl": f"{json.dumps(segment(*WORDS[:2]))}\n\n{json.dumps(segment(*WORDS[2:]))}\n",
}
WAYS_TO_SAVE = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: (
        text.replace(" -->", "\t-->").replace(" 1 ", "\t1\t").replace('": ', '":\t')
    ),
    "blank lines": lambda text: "\n\n" + text.replace("\n\n", "\n \n\n"),
    "doubly spaced": lambda text: text.replace("\n", "\n\n"),
    "crlf made twice": lambda text: text.replace("\n", "\r\r\n"),
    "no cue numbers": lambda text: text.replace("1\n00", "00").replace("2\n00", "00"),
    "no blank lines": lambda text: text.replace("\n\n", "\n").rstrip(),
    "comments": lambda text: text.replace("\n\n", "\n\n# take 2\n;; 3\n\n"),
    "unsorted": lambda text: "\n\n".join(reversed(text.split("\n\n"))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_recognisers_json_gives_the_same(tmp_path, layout):
    assert said(TWO, save(tmp_path / "a.json", json.dumps(LAYOUTS[layout]))) == SAID
    assert said(TWO, LAYOUTS[layout]) == SAID


def test_the_objects_of_faster_whisper_are_taken_as_they_come():
    @dataclass
    class Segment:
        start: float
        end: float
        text: str
        words: list

    assert said(TWO, (Segment(**each) for each in [WHOLE])) == SAID


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", FILES)
def test_ways_to_save_a_transcript_change_nothing(tmp_path, name, way):
    clean = read_transcript(save(tmp_path / name, FILES[name]))
    assert read_transcript(save(tmp_path / name.upper(), WAYS_TO_SAVE[way](FILES[name]))) == clean
    assert said(TWO, clean) == SAID


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", FILES["a.srt"].replace("02,200", "0x,200"), "line 6: expected times"),
        ("a.srt", FILES["a.srt"].replace("200 -->", "200"), "line 6: expected times"),
        ("a.srt", FILES["a.srt"].replace("02,200", "09,200"), "line 6: the cue ends before"),
        ("a.vtt", FILES["a.vtt"].replace("00:03.500", ""), "line 6: expected times"),
        ("a.srt", "Dear all,\nhere are the minutes", "line 1: expected times"),
        ("a.ctm", FILES["a.ctm"].replace("2.2", "2:2"), "line 4: the start '2:2'"),
        ("a.ctm", "a 1 0.5 word", "line 1: expected recording"),
        ("a.json", '{"segments": [\n{"start": 1,]}', "line 2: not JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "", "is empty"),
        ("a.json", '{"text": "no times"}', "ask the recogniser for times"),
        ("a.json", '[{"text": "no times"}]', 'no "start" times'),
        ("a.json", '[{"text": "a", "start": 0}, {"text": 5}]', 'item 2 of "segments": "text"'),
        ("a.json", '[{"text": "a", "start": "soon"}]', "'soon' is not in seconds"),
        ("a.json", '{"words": [{"text": "Hi", "start": 250, "end": 650}]}', "milliseconds"),
        ("a.txt", "words", "must end in one of"),
    ],
)
def test_a_bad_transcript_is_named_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(FormatError, match=f"{name}.*{message}"):
        read_transcript(save(tmp_path / name, text))


@pytest.mark.parametrize(
    ("time", "seconds"),
    [("0:1:2,5", 62.5), ("75:00.250", 4500.25), ("00:00:60,000", 60), ("00:01:02:500", 62.5)],
)
def test_times_as_scripts_write_them(tmp_path, time, seconds):
    (cue,) = read_transcript(save(tmp_path / "a.srt", f"1\n00:00 --> {time}\nHi\n"))
    assert (cue.end, cue.text) == (seconds, "Hi")


@pytest.mark.parametrize("label", ["SPEAKER_01: ", "[SPEAKER_01]: ", "VOICE_0012: "])
def test_the_labels_of_an_earlier_diarization_are_not_taken_for_words(tmp_path, label):
    assert (
        said(TWO, save(tmp_path / "a.srt", FILES["a.srt"].replace("Très", label + "Très"))) == SAID
    )


def test_the_exports_of_teams_and_zoom_give_words_without_names(tmp_path):
    teams = (
        "WEBVTT\n\n3f1c-9a/12-0\n0:0:0.90 --> 0:0:1.800\n<v Lee, Jo>Ça va?</v>\n\n"
        "3f1c-9a/13-0\n0:0:3.80 --> 0:0:3.720\n<v Dr. Li>Très bien.</v>\n"
    )
    cues = read_transcript(save(tmp_path / "teams.vtt", teams))
    assert ([cue.start for cue in cues], said(TWO, cues)) == ([0.09, 3.08], SAID)
    zoom = ["Jo Lee (she/her): Ça va?", "Dr. Li: Très bien."] * 2
    assert texts_read(tmp_path, zoom) == ["Ça va?", "Très bien."] * 2


def texts_read(folder, texts):
    """From a file as it is typed by hand, in whole seconds and without blank lines."""
    cues = (f"00:0{second} --> 00:0{second + 1}\n{text}\n" for second, text in enumerate(texts))
    return [cue.text for cue in read_transcript(save(folder / "a.vtt", "".join(cues)))]


def test_words_before_a_colon_in_every_cue_are_no_names(tmp_path):
    steps = ["Step one: open it.", "Step two: pour it in.", "Attention : c'est chaud."]
    assert texts_read(tmp_path, steps) == steps


@pytest.mark.parametrize("text", ["10:30 -> 11:00", "Lunch --> 12:30", "a --> b", "Note: this"])
@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_text_that_looks_like_times_or_a_name_stays_text(tmp_path, name, text):
    cues = read_transcript(save(tmp_path / name, FILES[name].replace("Ça va?", text)))
    assert [cue.text for cue in cues] == [text, "Très bien."]


def test_a_song_in_a_doubly_spaced_file_is_no_comment(tmp_path):
    text = FILES["a.srt"].replace("Ça va?", "# la la #").replace("\n", "\n\n")
    assert read_transcript(save(tmp_path / "a.srt", text))[0].text == "# la la #"


@pytest.mark.parametrize("line", ["my part 1,2 1 0.5 1.5 word", "my part 1,2 1 0,5 1,5 word"])
def test_a_ctm_keeps_the_commas_of_an_id_with_spaces(tmp_path, line):
    (cue,) = read_ctm(save(tmp_path / "a.ctm", line))["my_part_1,2"]
    assert (cue.start, cue.end, cue.text) == (0.5, 2.0, "word")


@pytest.mark.parametrize("line", ["x 1 5 0,5 3,5 0,9", "x A 5 0,5 3,5 1", "x 1 5 0.5 3,5 0.9"])
def test_a_word_with_a_decimal_comma_after_a_whole_start_is_no_time(tmp_path, line):
    (cue,) = read_ctm(save(tmp_path / "a.ctm", line))["x"]
    assert (cue.start, cue.end, cue.text) == (5.0, 5.5, "3,5")


def test_a_ctm_with_decimal_commas_keeps_those_of_its_words(tmp_path):
    (cue,) = read_transcript(save(tmp_path / "a.ctm", "x 1 0,5 1,250 3,5\n"))
    assert (cue.start, cue.end, cue.text) == (0.5, 1.75, "3,5")


def test_a_long_text_keeps_its_word_times_after_cuts_and_additions():
    words = [{"word": f"w{n}", "start": n, "end": n + 1} for n in range(5000)]
    kept = [n for n in range(5000) if n % 50 and not 1500 < n < 2900]
    text = " ".join(f"W{n}," + " new" * (n % 70 == 1) for n in kept)
    cues = diarize.attribute(TWO, {"text": text, "words": words})
    assert [word.start for cue in cues for word in cue.words if not word.estimated] == kept


def test_a_ctm_keeps_its_channels_apart_and_its_order_where_times_tie(tmp_path):
    ctm = "x A 0.0 0.5 I\nx A 0.0 0.0 do\nx A 1.0 0.5 agree\nx B 0.2 0.5 not\nx B 0.8 0.5 so\n"
    cues = read_transcript(save(tmp_path / "a.ctm", ctm))
    assert [cue.text for cue in cues] == ["I do agree", "not so"]


@pytest.mark.parametrize("text", ["", "Oui."])
def test_words_that_were_edited_out_of_a_saved_result_stay_out(tmp_path, text):
    diarize.save(TWO, path := tmp_path / "a.json", transcript=[WHOLE])
    save(path, path.read_text("utf-8").replace("Très bien.", text))
    assert [cue.text for cue in read_transcript(path)] == ["Ça va?", text]


def test_markup_goes_and_text_stays(tmp_path):
    vtt = (
        "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE by me\nand you\n\n"
        "intro\n00:00.000 --> 00:01.000 align:start\n"
        "<v.loud Jo B><i>R&amp;D</i> &lt;b&gt; <unk></v>\n"
    )
    srt = (
        '1\n0:00:00,0 --> 0:00:01,0\n{\\an8}<font color="red">1 < 2</font>\n# la la #\n42\n\nmore\n'
    )
    assert said(TWO, save(tmp_path / "a.vtt", vtt)) == [("A", "R&D <b> <unk>")]
    assert said(TWO, save(tmp_path / "a.srt", srt)) == [("A", "1 < 2\n# la la #\n42\nmore")]


def test_rolling_captions_say_each_line_once_and_real_repeats_stay(tmp_path):
    rolling = (
        "WEBVTT\n\n00:01.000 --> 00:02.990\n \nso<00:01.500><c> what</c><00:02.100><c> no</c>\n\n"
        "00:02.990 --> 00:03.000\nso what no\n \n\n"
        "00:03.000 --> 00:04.000\nso what no\nno<00:03.500><c> way</c>\n"
    )
    expected = [("A", "so what"), ("B", "no"), ("B", "no way")]
    assert said(TWO, save(tmp_path / "a.vtt", rolling)) == expected
    repeats = "".join(f"00:0{n}.000 --> 00:0{n}.500\nNo.\n\n" for n in range(4))
    assert len(read_transcript(save(tmp_path / "b.vtt", repeats))) == 4


def test_words_in_a_gap_of_no_length_and_without_times_all_get_a_speaker_or_none():
    transcript = [
        segment((" late", 5.2, 5.4)),
        segment((" early", 7.5, 7.8), (" in",), (" 2014", None, None), (" point", 9, 9)),
        {"text": "untimed"},
        segment((" [music]", 30, 31)),
    ]
    expected = [("A", "late"), ("B", "early in 2014 point"), ("B", "untimed"), (None, "[music]")]
    assert said(result(("A", 0, 5), ("B", 8, 12)), transcript) == expected
    assert {speaker for speaker, _ in said(Diarization(), transcript)} == {None}


def test_overlap_does_not_break_a_sentence_but_an_interjection_gets_its_own():
    turns = result(("A", 0, 10), ("B", 4, 5))
    long = segment(*((f" w{n}", n, n + 1) for n in range(10)))
    assert [speaker for speaker, _ in said(turns, [long])] == ["A"]
    short = [segment((" Well.", 2, 4), (" Yes.", 4, 5.1), (" So.", 5.1, 7))]
    assert said(turns, short) == [("A", "Well."), ("B", "Yes."), ("A", "So.")]


def test_a_sentence_goes_on_across_whispers_cuts():
    cut = [segment((" If", 0, 2), (" I", 2, 4)), segment((" can.", 4, 4.5), (" Yes.", 5, 6))]
    assert said(result(("A", 0, 4.6), ("B", 3.5, 8)), cut) == [
        ("A", "If I"),
        ("A", "can."),
        ("B", "Yes."),
    ]


def test_a_cue_without_word_times_is_split_only_for_a_clear_change():
    cue = {"start": 0, "end": 8, "text": "aaa bbb ccc ddd eee fff ggg hhh"}
    halves = [("A", "aaa bbb ccc ddd"), ("B", "eee fff ggg hhh")]
    assert said(result(("A", 0, 4), ("B", 4, 9)), [cue]) == halves
    assert said(result(("A", 0, 7), ("B", 7, 9)), [cue]) == [("A", cue["text"])]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["元気", "?", "はい", "。"], ["元気?", "はい。"]),
        (["你", "好", "。", "「对」"], ["你好。", "「对」"]),
        (["สวัส", "ดี", "ครับ", "ผม"], ["สวัสดี", "ครับผม"]),
        ([" a", " well", "-known", " b"], ["a well-known", "b"]),
        ([" Ça", " va", " ?", " Oui"], ["Ça va ?", "Oui"]),
    ],
)
def test_a_cue_breaks_only_between_written_words(words, expected):
    timed = segment(*((word, n, n + 1) for n, word in enumerate(words)))
    assert said(TWO, [timed]) == list(zip("AB", expected, strict=True))


def test_a_clock_that_steps_back_does_not_reorder_the_text():
    segments = [segment((" one", 1.5, 1.9)), segment((" two", 1.0, 1.8))]
    assert said(TWO, {"text": " one two", "segments": segments}) == [("A", "one"), ("A", "two")]


def test_each_word_inside_a_turn_gets_that_turns_speaker(monkeypatch):
    monkeypatch.setattr("diarize.transcripts.attribution._SENTENCES_AT_ONCE", 50)
    rng = random.Random(0)
    turns = [(rng.choice("ABC"), start, start + 2) for start in range(0, 400, 2)]
    words = [(f" w{n}{rng.choice('.  ').strip()}", n / 2 + 0.05, n / 2 + 0.45) for n in range(800)]
    cues = diarize.attribute(
        result(*turns), [segment(*words[n : n + 10]) for n in range(0, 800, 10)]
    )
    assert [cue.speaker for cue in cues for _ in cue.words] == [
        turns[n // 4][0] for n in range(800)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_text_is_never_dropped_or_reordered(seed):
    rng = random.Random(seed)
    parts = [" a", " Bc.", "-d", " ?", "中", "文。", "「", " é\n", "  f", " <i>", "\u00a0g", "ที่"]

    def time():
        return rng.choice([None, rng.uniform(0, 30), rng.uniform(0, 30), 7])

    segments = [segment((" First", 0, 1))]
    for _ in range(8):
        whole = segment(*((rng.choice(parts), time(), time()) for _ in range(rng.randint(1, 12))))
        words = whole["words"]
        whole["words"] = rng.choice([words, words[1:], words[::-1], [*words, {"word": "x"}], None])
        segments.append(whole)
    text = "".join(each["text"] for each in segments)
    starts = [rng.uniform(0, 25) for _ in range(rng.randint(0, 9))]
    turns = result(*((rng.choice("ABC"), start, start + rng.uniform(0, 6)) for start in starts))
    cues = diarize.attribute(turns, {"text": text, "segments": segments})
    assert "".join("".join(cue.text for cue in cues).split()) == "".join(text.split())
    assert all(cue.text and 0 <= cue.start <= cue.end for cue in cues)
    assert {cue.speaker for cue in cues} <= {*turns.speakers, None}


def test_transcripts_in_a_folder_are_matched_by_name(tmp_path):
    cue = "00:00.000 --> 00:01.000\n{}\n".format
    save(tmp_path / "2023/ep 1.srt", cue("coarse"))
    save(tmp_path / "2023/ep 1.json", json.dumps([segment(("fine", 0, 1))]))
    save(tmp_path / "2024/ep 1.mp3.vtt", cue("suffix"))
    save(tmp_path / "talk.en-GB.vtt", cue("language"))
    save(tmp_path / "talk.info.json", "{}")
    save(tmp_path / "zoom.transcript.vtt", cue("meeting"))
    save(tmp_path / "all.ctm", "x 1 0 1 ex\nteam call 1 0.0 1.0 team\n")
    save(tmp_path / "both.en.srt", cue("yes"))
    save(tmp_path / "both.fr.srt", cue("oui"))
    names = ["2023/ep 1", "2024/ep 1", "talk", "x", "team call", "both", "none", "zoom"]
    find = transcript_finder(tmp_path, names, lambda file: False)
    assert [find(name)[0].text for name in names[:5]] == [
        "fine",
        "suffix",
        "language",
        "ex",
        "team",
    ]
    assert find("zoom")[0].text == "meeting"
    with pytest.raises(FormatError, match="both fit both"):
        find("both")
    with pytest.raises(FormatError, match="nothing for none"):
        find("none")
