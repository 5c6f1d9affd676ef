"""RTTM and UEM as people save them, and finding a recording's labels."""

import random
import re
import unicodedata
from itertools import pairwise
from pathlib import Path

import pytest

from diarize import Diarization, Turn
from diarize.errors import FormatError
from diarize.formats.catalogue import rttm_catalogue, rttm_finder
from diarize.formats.matching import Identity
from diarize.formats.rttm import format_rttm, read_rttm, recording_id
from diarize.formats.uem import read_uem

RTTM = (
    "SPEAKER réunion_1 1 0.1 0.2 <NA> <NA> Zoé_B <NA> <NA>\n"
    "SPEAKER réunion_1 1 9.25 4 <NA> <NA> 2 <NA> <NA>\n"
)
TURNS = {"réunion_1": Diarization((Turn(0.1, 0.3, "Zoé_B"), Turn(9.25, 13.25, "2")))}
UEM = "réunion_1 1 0 12.5\nréunion_1 1 20.25 30\n"
REGIONS = {"réunion_1": [(0.0, 12.5), (20.25, 30.0)]}

WAYS_TO_SAVE = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order marks": lambda text: "".join(f"\ufeff{line}" for line in text.splitlines(True)),
    "tabs": lambda text: text.replace(" ", "\t"),
    "aligned": lambda text: "  " + text.replace(" ", "   "),
    "no final newline": str.rstrip,
    "comments": lambda text: text.replace("\n", "\n\n;; take 2\n# 1 2 3\n"),
    "unsorted": lambda text: "".join(reversed(text.splitlines(True))),
    "title and header": lambda text: "Speaker turns, v2\n\ntype file chnl tbeg tdur\n" + text,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "spaces in names": lambda text: text.replace("_", " "),
    "commas": lambda text: "Turns,,,\n,,,\n" + text.replace(" ", ",").replace("\n", ",,\n"),
    "commas and spaces": lambda text: text.replace(" ", ", ").replace("_", " "),
    "quoted cells": lambda text: re.sub(r"\S+", r'"\g<0>"', text).replace(" ", ","),
    "tabs and quotes": lambda text: re.sub(r"\S+", r'"\g<0>"', text).replace(" ", "\t"),
    "empty cells": lambda text: text.replace(" ", ",").replace("<NA>", ""),
    "decimal commas": lambda text: text.replace(" ", "\t").replace(".", ","),
    "decimal commas and spaces": lambda text: text.replace("_", " ").replace(".", ","),
    "semicolons": lambda text: text.replace(" ", ";").replace(".", ","),
}
RTTM_DIALECTS = {
    "nine fields": RTTM.replace(" <NA>\n", "\n"),
    "nine fields and spaces": RTTM.replace(" <NA>\n", "\n").replace("_", " "),
    "lower case": RTTM.replace("SPEAKER", "speaker").replace("<NA>", "<na>"),
    "confidence": RTTM.replace("<NA> <NA>\n", "0.93 <NA>\n"),
    "full confidence": RTTM.replace("<NA> <NA>\n", "1 <NA>\n"),
    "confidence with a comma": RTTM.replace("<NA> <NA>\n", "0,93 <NA>\n"),
    "lookahead": RTTM.replace("<NA> <NA>\n", "<NA> 30\n"),
    "whole confidence and lookahead": RTTM.replace("<NA> <NA>\n", "0 0\n"),
    "other records": "SPKR-INFO réunion_1 1 <NA> <NA> <NA> unknown 2 <NA> <NA>\n" + RTTM,
    "zero length": RTTM + "SPEAKER réunion_1 1 5 0 <NA> <NA> ghost <NA> <NA>\n",
}


def save(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def rttm_line(recording: str, speaker: str = "A") -> str:
    return f"SPEAKER {recording} 1 0 1 <NA> <NA> {speaker} <NA> <NA>\n"


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_ways_to_save_a_file_change_nothing(tmp_path, way):
    assert read_rttm(save(tmp_path / "a.rttm", WAYS_TO_SAVE[way](RTTM))) == TURNS
    assert read_uem(save(tmp_path / "a.uem", WAYS_TO_SAVE[way](UEM))) == REGIONS


@pytest.mark.parametrize("dialect", RTTM_DIALECTS)
def test_rttm_dialects_change_nothing(tmp_path, dialect):
    assert read_rttm(save(tmp_path / "a.rttm", RTTM_DIALECTS[dialect])) == TURNS


@pytest.mark.parametrize("text", ["", "\n\n", ";; silence\n"])
def test_a_file_without_turns_is_empty(tmp_path, text):
    assert read_rttm(save(tmp_path / "a.rttm", text)) == {}


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SPEAKER a 1 nan 1 <NA> <NA> A <NA> <NA>", "start 'nan'"),
        ("SPEAKER a 1 0 inf <NA> <NA> A <NA> <NA>", "duration 'inf'"),
        ("SPEAKER a 1 -1 2 <NA> <NA> A <NA> <NA>", "start '-1'"),
        ("SPEAKER a 1 3 -2 <NA> <NA> A <NA> <NA>", "duration '-2'"),
        ("SPEAKER a 1 1,250 1 <NA> <NA> A <NA> <NA>", "start '1,250'"),
        ("SPEAKER a 1 0.5 <NA> <NA> A <NA> <NA>", "duration '<NA>'"),
        ("SPEAKER a 1 0.5 1.5 2.0 <NA> <NA> A <NA> <NA>", "too many fields"),
        ("SPEAKER a 1 0 1 <NA> <NA> Speaker 2 <NA>", "name or a confidence"),
        ("SPEAKER a 1 0 1 <NA> <NA> Speaker 2 0.9", "name or a confidence"),
        ("SPEAKER a 1 0.5", "has 4"),
        ("SPEAKR a 1 0 1 <NA> <NA> A <NA> <NA>", "'SPEAKR'"),
        ("SPEAKER|a|1| 0 |1|<NA>|<NA>|A|<NA>|<NA>", "then a space"),
        (rttm_line("a").rstrip() * 2, "its own line"),
    ],
)
def test_a_bad_rttm_line_is_named(tmp_path, line, cause, first):
    path = save(tmp_path / "a.rttm", f"{line}\n{RTTM}" if first else f"{RTTM}\n{line}\n")
    with pytest.raises(FormatError, match=rf"a\.rttm, line {1 if first else 4}: .*{cause}"):
        read_rttm(path)


@pytest.mark.parametrize("line", ["a 1 5", "a 1 5 4", "a 1 0 nan", "a 1 -1 4", "a 1 0.5 4.5 4.0"])
def test_a_bad_uem_line_is_named(tmp_path, line):
    with pytest.raises(FormatError, match=r"a\.uem, line 3: "):
        read_uem(save(tmp_path / "a.uem", UEM + line))


@pytest.mark.parametrize("content", [b"Not Found", b"\x89PNG\r\n\x1a\n", b"\0" * 99])
def test_other_content_does_not_pass_for_silence(tmp_path, content):
    (tmp_path / "a.rttm").write_bytes(content)
    with pytest.raises(FormatError, match="line 1"):
        read_rttm(tmp_path / "a.rttm")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_every_unicode_encoding_is_read_with_any_line_end(tmp_path, encoding, end):
    (tmp_path / "a.rttm").write_bytes(RTTM.replace("\n", end).encode(encoding))
    assert read_rttm(tmp_path / "a.rttm") == TURNS


@pytest.mark.parametrize(("name", "encoding"), [("Zoé", "cp1252"), ("Иван", "cp1251")])
def test_a_code_page_is_never_guessed(tmp_path, name, encoding):
    (tmp_path / "a.rttm").write_bytes((rttm_line("a") + rttm_line("a", name)).encode(encoding))
    with pytest.raises(FormatError, match="line 2: not UTF-8 text; save it as UTF-8"):
        read_rttm(tmp_path / "a.rttm")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("name", ["A", "田中"])
def test_names_in_any_unicode_are_read(tmp_path, encoding, name):
    (tmp_path / "a.rttm").write_bytes(rttm_line("a", name).encode(encoding))
    assert read_rttm(tmp_path / "a.rttm")["a"].speakers == (name,)


@pytest.mark.parametrize("name", ["Psalms_1,2,3,4", "1,000,000,000_views", 'ep;1;"x";y'])
def test_commas_in_names_make_no_spreadsheet(tmp_path, name):
    turns = Diarization((Turn(0.5, 2.0, name),))
    assert read_rttm(save(tmp_path / "a.rttm", format_rttm(turns, name))) == {name: turns}
    assert read_uem(save(tmp_path / "a.uem", f"{name} 1 0 9\n")) == {name: [(0, 9)]}


@pytest.mark.parametrize("name", ["Psalms part 1,2", "Psalms 1 and 2,3 4,5"])
def test_commas_in_an_id_with_spaces_are_not_decimal(tmp_path, name):
    assert [*read_rttm(save(tmp_path / "a.rttm", rttm_line(name)))] == [recording_id(name)]


def test_ids_are_one_field():
    assert recording_id("2023/re\u0301union \u00a01") == "2023_réunion__1"


def test_written_turns_come_back_to_the_millisecond_and_still_touch(tmp_path):
    rng = random.Random(0)
    times = [second + rng.random() / 2 for second in range(200)]
    text = format_rttm(Diarization(tuple(Turn(*ends, "A B") for ends in pairwise(times))), "x y")
    assert {len(line.split()) for line in text.splitlines()} == {10}
    rounded = pairwise(round(time, 3) for time in times)
    expected = Diarization(tuple(Turn(*ends, "A_B") for ends in rounded))
    assert read_rttm(save(tmp_path / "a.rttm", text)) == {"x_y": expected}


@pytest.mark.parametrize(
    ("file", "recording"),
    [
        ("2023/ep 1.rttm", "ep 1"),
        ("2023/ep 1.RTTM", "waveform"),
        ("ep 1.rttm", "ep_1"),
        ("labels/2023/ep_1.rttm", "ep_1"),
        ("export.rttm", "2023_ep_1"),
    ],
)
def test_a_recording_is_found_by_name_id_or_ending(tmp_path, file, recording):
    save(tmp_path / file, rttm_line(recording, "right"))
    save(tmp_path / "2024/ep 1.rttm", rttm_line("ep_1", "wrong"))
    assert rttm_finder(tmp_path, ["2023/ep 1"])("2023/ep 1").speakers == ("right",)


def test_a_namesake_in_another_folder_is_not_taken(tmp_path):
    save(tmp_path / "2024/ep1.rttm", rttm_line("ep1"))
    with pytest.raises(FormatError, match="nothing for 2023/ep1, only for 2024/ep1"):
        rttm_finder(tmp_path, ["2023/ep1"])("2023/ep1")


def test_two_recordings_never_share_turns(tmp_path):
    file = save(tmp_path / "ep1.rttm", rttm_line("ep1"))
    with pytest.raises(FormatError, match="cannot tell"):
        rttm_finder(file, ["2023/ep1", "2024/ep1"])("2023/ep1")


def test_a_lone_recording_takes_a_single_file_of_any_name(tmp_path):
    assert rttm_finder(save(tmp_path / "a.rttm", RTTM), ["b"])("b") == TURNS["réunion_1"]


def test_a_folder_may_hold_other_things(tmp_path):
    for clutter in ("._a.rttm", ".diarize/b.rttm", "a.wav", "notes.txt"):
        save(tmp_path / clutter, "\0\5")
    save(tmp_path / "deep/a.b.Rttm", "")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    catalogue = rttm_catalogue(tmp_path)
    assert catalogue == {Identity.of("deep/a.b"): Diarization()}


@pytest.mark.parametrize("name", ["missing.rttm", "."])
def test_a_path_without_labels_is_named(tmp_path, name):
    with pytest.raises(FormatError, match=re.escape(str(tmp_path / name))):
        rttm_catalogue(tmp_path / name)
