"""`diarize link`, `diarize speakers` and `diarize run --index`, on speech."""

import csv
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from material import ROOT, A, B, C, encode, scene, silence, speech

from diarize import Diarizer, load
from diarize.formats.rttm import format_rttm

LINK = ("link", "shows", "--out", "out")
INDEX = ("--index", "out/speakers.db")
SCENES = {"one": ((A, 0, 8), (B, 8.5, 16.5)), "2024/two é": ((B, 0, 8), (C, 8.5, 16.5))}


@pytest.fixture(autouse=True)
def shows(tmp_path, monkeypatch, diarizer):
    """Two recordings that share a speaker, and commands that need not load the models."""

    def start(self, *settings, **options):
        vars(self).update(vars(diarizer))

    monkeypatch.setattr(Diarizer, "__init__", start)
    for name, turns in SCENES.items():
        audio, reference = scene(*turns)
        path = encode(tmp_path / f"shows/{name}.wav", audio)
        path.with_suffix(".rttm").write_text(format_rttm(reference, name), "utf-8")


def heard(folder="out"):
    return [load(f"{folder}/{name}.rttm").speakers for name in SCENES]


def table():
    with Path("out/speakers.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def forbid_diarizing(monkeypatch):
    monkeypatch.setattr(Diarizer, "__init__", lambda *_, **__: pytest.fail("diarized again"))


def test_one_person_keeps_one_label_and_then_gets_a_name(command, monkeypatch):
    assert command(*LINK).status == 0
    (a, b), (same, c) = heard()
    assert b == same
    assert len({a, b, c}) == 3
    assert [(row["label"], row["recording"]) for row in table()[:2]] == [
        (b, "2024/two é"),
        (b, "one"),
    ]
    assert [float(row["seconds"]) for row in table()] == pytest.approx([8] * 4, abs=1)

    forbid_diarizing(monkeypatch)
    assert command("speakers", "enrol", "=Jo [b]", b, *INDEX).status == 0
    assert "=Jo [b]" in command("speakers", "list", *INDEX).out
    shutil.copy("shows/one.wav", "copy.wav")
    assert command("link", "copy.wav", "--out", "out").status == 0
    assert heard() == [(a, "=Jo_[b]"), ("=Jo_[b]", c)]
    assert load("out/copy.rttm") == load("out/one.rttm")
    assert table()[0]["name"] == "'=Jo [b]"

    assert command("speakers", "merge", a, c, *INDEX).status == 0
    listed = json.loads(command("speakers", "list", "--json", *INDEX).out)["speakers"]
    assert [len(speaker["seconds"]) for speaker in listed] == [3, 3]


def test_a_sample_names_its_speaker_and_strangers_stay_unnamed(command):
    encode(Path("b.wav"), speech(B, 10, skip=17))
    assert command("speakers", "enrol", "Bo", "b.wav", *INDEX).status == 0
    before = Path(INDEX[1]).read_bytes()
    assert command("run", "shows", "--out", "named", *INDEX).status == 0
    assert heard("named") == [("SPEAKER_00", "Bo"), ("Bo", "SPEAKER_01")]
    assert Path(INDEX[1]).read_bytes() == before
    command("speakers", "rename", "bo", "Jo", *INDEX)
    command("run", "shows", "--out", "named", *INDEX)
    assert heard("named")[0] == ("SPEAKER_00", "Jo")


def test_what_is_removed_stays_away_until_it_is_asked_for(command):
    command(*LINK)
    (a, b), (_, c) = heard()
    assert command("speakers", "remove", b, "--recording", "one", *INDEX).status == 0
    assert b not in Path("out/speakers.csv").read_text("utf-8")
    again = command(*LINK, "--speakers", 2)
    assert "0 diarized" in again.out
    assert "only --again" in again.lines[0]
    assert not Path("out/one.rttm").exists()
    assert load("out/2024/two é.rttm").speakers == (c,)
    assert [row["label"] for row in table()] == [c]
    assert not any(b'"one"' in file.read_bytes() for file in Path("out/.diarize").iterdir())
    command("link", "shows/one.wav", "--out", "out", "--again")
    assert len({a, b, *load("out/one.rttm").speakers}) == 4


def test_a_renamed_recording_is_listed_once_and_its_files_follow_without_the_audio(command):
    command(*LINK)
    before = load("out/one.rttm")
    Path("shows/one.wav").rename("shows/2024/first.wav")
    assert "0 diarized" in command(*LINK).out
    assert (load("out/2024/first.rttm"), Path("out/one.rttm").exists()) == (before, False)
    assert {row["recording"] for row in table()} == {"2024/first", "2024/two é"}

    shutil.rmtree("shows")
    command("speakers", "remove", "--recording", "2024/first.wav", *INDEX)
    assert [file.name for file in Path("out").rglob("*.rttm")] == ["two é.rttm"]


@pytest.mark.parametrize(
    ("other", "runs"),
    [
        ("more/one.wav", [["more"], ["shows"]]),  # one-2
        ("more/one.wav", [["more", "shows"]]),  # shows/one
        ("shows/one.mka", [["shows"]]),  # one.wav
    ],
)
def test_a_recording_that_had_a_namesake_is_listed_once_when_renamed(command, other, runs):
    encode(Path(other), speech(C, 4))
    for inputs in runs:
        command("link", *inputs, "--out", "out")
    Path("shows/one.wav").rename("shows/first.wav")
    assert "0 diarized" in command("link", *runs[-1], "--out", "out").out
    listed = {row["recording"] for row in table()}
    assert "first" in listed
    assert len(listed) == len([*Path("out").rglob("*.rttm")]) == 3


def test_options_apply_to_a_known_recording_once_and_then_stay(command, monkeypatch):
    command(*LINK)
    before = heard()
    alone = ("link", "shows/2024/two é.wav", "--out", "out", "--speakers", 1)
    assert "1 diarized" in command(*alone).out
    forbid_diarizing(monkeypatch)
    for arguments in (alone, (*LINK, "embedding=compact")):
        assert command(*arguments).lines == []
    assert (heard()[0], len(heard()[1])) == (before[0], 1)
    assert {row["recording"] for row in table()} == {*SCENES}


def test_an_option_does_not_undo_a_merge(command):
    command(*LINK)
    a, b = heard()[0]
    command("speakers", "merge", b, a, *INDEX)
    assert "only --again" in command(*LINK, "--max-speakers", 5).lines[0]
    assert heard()[0] == (b,)


def test_a_file_is_listed_once_by_whatever_way_it_is_given(command, monkeypatch):
    def listed(*inputs):
        assert command("link", *inputs, "--out", "out").status == 0
        files = {file.relative_to("out").with_suffix("") for file in Path("out").rglob("*.rttm")}
        assert files == {Path(row["recording"]) for row in table()}
        return sorted(file.as_posix() for file in files)

    Path("shows/one.wav").rename("one.wav")
    assert listed("one.wav", "shows/2024") == ["one", "two é"]
    forbid_diarizing(monkeypatch)
    Path("one.wav").rename("shows/2024/one.wav")
    assert listed("shows") == listed("shows/2024") == ["2024/one", "2024/two é"]
    Path("shows").rename("moved")
    Path("moved/2024/one.wav").rename("moved/2024/ONE.wav")
    assert listed("moved") == ["2024/one", "2024/two é"]
    Path("moved/2024/two é.wav").rename("moved/second.wav")
    assert listed("moved") == ["2024/one", "second"]
    Path("moved/second.wav").rename("third.wav")
    Path("out/second.rttm").unlink()  # a stopped run, too, leaves a name without its file
    assert listed("third.wav") == ["2024/one", "third"]


def test_a_table_of_release_0_2_0_is_still_known_to_be_ours(command):
    Path("out/.diarize").mkdir(parents=True)
    shutil.copy(ROOT / "tests/stored/speakers-v1.db", INDEX[1])
    Path("out/speakers.csv").write_bytes(b"old")
    Path("out/.diarize/table").write_text(f"{'0' * 64} {hashlib.sha256(b'old').hexdigest()}")
    assert command("speakers", "rename", "Ada", "Bo", *INDEX).status == 0
    assert table()[0]["name"] == "Bo"


def test_bad_files_and_the_users_own_do_not_stop_the_rest(command):
    Path("shows/broken.wav").write_text("no sound")
    encode(Path("shows/quiet.wav"), silence(2))
    Path("out").mkdir()
    for own in ("one.rttm", "speakers.csv"):
        Path("out", own).write_text("mine")
    run = command(*LINK, "missing.wav")
    assert (run.status, len(run.lines)) == (1, 4)
    assert Path("out/one.rttm").read_text() == Path("out/speakers.csv").read_text() == "mine"
    assert Path("out/quiet.rttm").read_text() == ""
    assert len(load("out/2024/two é.rttm").speakers) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("speakers", "list", *INDEX), "no such index"),
        (("link", "--out", "out"), "no such index"),
        (("run", "shows", *INDEX), "no such index"),
        (("run", "shows", "linking.caution=0"), "--index"),
        (
            ("speakers", "enrol", "Bo", "shows/one.wav", *INDEX),
            "one.wav: the sample seems to have 2",
        ),
        (("speakers", "remove", *INDEX), "name a speaker"),
        ((*LINK, "linking.k=0"), "linking.k must be"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, message):
    run = command(*arguments)
    assert run.status == 1
    (line,) = run.lines
    assert message in line


def test_scoring_across_recordings_sees_what_linking_gains(command):
    def confusion(folder):
        scoring = ("score", "--reference", "shows", "--hypothesis", folder, "--across")
        assert "Across recordings" in command(*scoring).out
        return json.loads(command(*scoring, "--json").out)["across"]["confusion"]

    command("run", "shows", "--out", "apart")
    command(*LINK)
    assert confusion("out") < 5
    assert confusion("apart") > 40


def test_renaming_and_linking_again_need_no_torch(command):
    command(*LINK)
    script = f"""if True:
        import sys
        from diarize.cli import app
        for arguments in [("speakers", "rename", "VOICE_0001", "Ada", *{INDEX}), {LINK}]:
            app(arguments, standalone_mode=False)
        sys.exit("torch" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
    assert "Ada" in heard()[1]
