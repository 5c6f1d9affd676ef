import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from material import DEMO, A, dialogue, encode, silence, speech

from diarize import hub
from diarize.formats.rttm import format_rttm, read_rttm

COMPACT = "embedding=compact"
OUT = Path("diarize-out")


def results(folder=OUT):
    """The id in each RTTM file, or None if it is empty."""
    return {
        file.relative_to(folder).as_posix(): next(iter(read_rttm(file)), None)
        for file in folder.rglob("*.rttm")
    }


def clip(name, skip=0.0):
    return encode(
        Path(name),
        speech(A, 2, skip),
        "pcm_s16le" if name.endswith("wav") else "flac",
        layout="mono",
    )


def test_the_version_is_shown(command):
    assert re.fullmatch(r"diarize \d+\.\d+\.\d+\n", command("--version").out)


def test_help_imports_no_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "diarize", "run", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--min-speakers" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr


def test_a_fresh_process_a_batch_and_python_agree(command, diarizer):
    expected = format_rttm(diarizer(DEMO), "conversation")
    fresh = subprocess.run(
        [sys.executable, "-m", "diarize", "run", DEMO, COMPACT, "--out", "fresh"],
        capture_output=True,
        text=True,
    )
    assert (fresh.returncode, fresh.stderr) == (0, "")
    assert command("run", clip("first.wav"), DEMO, COMPACT).status == 0
    assert (
        Path("fresh/conversation.rttm").read_text()
        == (OUT / "conversation.rttm").read_text()
        == expected
    )


def test_a_batch_goes_on_past_silence_and_bad_files(command):
    encode(Path("silent.wav"), silence(10))
    Path("text.wav").write_text("Minutes of the meeting\n")
    Path("empty.mp3").touch()
    Path("nothing").mkdir()
    run = command(
        "run",
        "nothing",
        clip("a.wav"),
        "silent.wav",
        "text.wav",
        "empty.mp3",
        "gone.m4a",
        clip("z.wav"),
        COMPACT,
    )
    assert run.status == 1
    assert [line.split(":")[1].strip() for line in run.lines] == [
        "nothing",
        "text.wav",
        "empty.mp3",
        "gone.m4a",
    ]
    assert results() == {"a.rttm": "a", "silent.rttm": None, "z.rttm": "z"}
    assert command("run", "silent.wav", COMPACT).status == 0


def test_names_with_spaces_are_read_back_and_scored(command):
    audio, reference = dialogue()
    for name in ("team call", "réunion 1", "a=b [red]"):
        encode(Path(f"in/{name}.wav"), audio)
        Path(f"in/{name}.rttm").write_text(format_rttm(reference, name.replace(" ", "_")), "utf-8")
    assert command("run", "in", COMPACT).status == 0
    assert {
        len(line.split())
        for file in OUT.glob("*.rttm")
        for line in file.read_text("utf-8").splitlines()
    } == {10}
    report = json.loads(command("score", "--reference", "in", "--hypothesis", OUT, "--json").out)
    assert (len(report["files"]), report["der"] < 8) == (3, True)


def test_folders_are_mirrored_and_namesakes_kept_apart(command):
    names = [
        "in/2023/ep1.wav",
        "in/2024/ep1.wav",
        "in/talk.wav",
        "in/talk.flac",
        "in/a b.wav",
        "in/a_b.wav",
        "x/note.wav",
        "y/Note.wav",
    ]
    for skip, name in enumerate(names):
        clip(name, skip)
    Path("in/._talk.wav").write_text("left by a Mac")
    for _ in range(2):
        assert command("run", "in", "x/note.wav", "y/Note.wav", "in/talk.wav", COMPACT).status == 0
        assert results() == {
            "2023/ep1.rttm": "2023_ep1",
            "2024/ep1.rttm": "2024_ep1",
            "talk.wav.rttm": "talk.wav",
            "talk.flac.rttm": "talk.flac",
            "a b.wav.rttm": "a_b.wav",
            "a_b.wav-2.rttm": "a_b.wav-2",
            "x/note.rttm": "x_note",
            "y/Note.rttm": "y_Note",
        }


def test_a_later_run_replaces_only_the_same_recordings_result(command):
    command("run", clip("a/ep.wav"), COMPACT)
    command("run", clip("b/ep.wav", 3), COMPACT)
    shutil.move("a", "moved")
    assert command("run", "moved/ep.wav", COMPACT, "--speakers", 2).status == 0
    assert results() == {"ep.rttm": "ep", "ep-2.rttm": "ep-2"}
    assert len(read_rttm(OUT / "ep.rttm")["ep"].speakers) == 2


def test_a_recording_whose_name_is_respelled_keeps_its_result(command):
    command("run", clip("Ep 1.wav"), COMPACT)
    Path("Ep 1.wav").rename("ep_1.wav")
    assert command("run", "ep_1.wav", COMPACT).status == 0
    assert results() == {"Ep 1.rttm": "Ep_1"}
    shutil.copy("ep_1.wav", "ep 1.wav")
    for _ in range(2):
        assert command("run", "ep 1.wav", "ep_1.wav", COMPACT, "--out", "both").status == 0
        assert len(list(Path("both").glob("*.rttm"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only there may a name be any bytes")
def test_odd_paths_do_not_stop_a_batch(command):
    Path("loop.wav").symlink_to("loop.wav")
    clip("plain.wav").rename(os.fsdecode(b"caf\xe9.wav"))
    run = command("run", ".", COMPACT)
    assert [line.split(":")[1] for line in run.lines] == [" loop.wav"]
    assert list(results().values()) == ["caf\\udce9"]


def test_a_users_file_is_never_replaced(command):
    Path("a.rttm").write_text("mine")
    run = command("run", clip("a.wav"), clip("b.wav"), COMPACT, "--out", ".")
    assert run.status == 1
    assert run.lines[0].startswith("error: a.rttm was not written by diarize")
    edited = Path("b.rttm").read_text().replace("SPEAKER_00", "host")
    Path("b.rttm").write_text(edited)
    assert command("run", "b.wav", COMPACT, "--out", ".").status == 1
    assert (Path("a.rttm").read_text(), Path("b.rttm").read_text()) == ("mine", edited)


@pytest.mark.usefixtures("no_hub_ecapa")
def test_an_output_folder_keeps_its_embedder(command):
    assert "using the bundled embedding=compact" in command("run", clip("a.wav")).lines[0]
    assert command("run", clip("b.wav")).lines == []
    for receipt in (OUT / ".diarize").iterdir():
        receipt.write_text(receipt.read_text().replace('"compact"', '"ecapa"'))
    assert "cannot fetch embedding_model.ckpt" in command("run", clip("c.wav")).lines[0]
    assert "holds results of the embedder ecapa" in command("run", "c.wav", COMPACT).lines[0]
    assert command("run", "a.wav", "b.wav", COMPACT).status == 0


@pytest.mark.parametrize("segmentation", ["powerset", "reference"])
def test_given_speech_regions(command, segmentation):
    audio, reference = dialogue()
    encode(Path("a.wav"), audio)
    Path("speech.rttm").write_text(format_rttm(reference, "a"))
    assert (
        command(
            "run", "a.wav", "--speech", "speech.rttm", COMPACT, f"segmentation={segmentation}"
        ).status
        == 0
    )
    assert (
        json.loads(
            command("score", "--reference", "speech.rttm", "--hypothesis", OUT, "--json").out
        )["der"]
        < 0.5
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--min-speakers", 3, "--max-speakers", 2], "contradict"),
        (["--speakers", -1], "must be 1, 2, 3 or more"),
        (["--channel", 2], "a.wav: there is no channel 2"),
        (["--device", "tpu"], "there is no device tpu here"),
        (["--model", "."], "model.yaml: no such file"),
        (["--speech", "gone.rttm"], "gone.rttm: cannot be read"),
        (["--out", "a.wav"], "choose another --out"),
        (["clustring=ahc"], "did you mean clustering?"),
        (["clustering=sharp"], "choose from ahc, "),
        (["clustering.treshold=0.4"], "did you mean clustering.threshold?"),
        (["clustering.threshold=0,4"], "must be a number such as"),
        (["clustering.threshold=nan"], "must be a number"),
        (["clustering.threshold=4"], "must be from 0 to 1"),
        (["clustering.k=2.5"], "must be a whole number"),
        (["segmentation.step=0"], "must be from 0.1 to 8"),
        (["segmentation=reference"], "give them with --speech"),
        (["embedding=onnx"], "give embedding.path=FILE"),
        (["embedding.path=a.onnx"], "it belongs to embedding=onnx"),
        (["max_speakers=2"], "write --max-speakers N"),
        (["preset=paper"], "needs a --model"),
    ],
)
def test_a_mistake_gets_one_line(command, arguments, message):
    run = command("run", clip("a.wav"), COMPACT, *arguments)
    assert (run.status, len(run.lines), results()) == (1, 1, {})
    assert message in run.lines[0]


def test_a_model_that_cannot_be_fetched_gets_one_line(command, monkeypatch):
    def refuse(*_, **__):
        raise TimeoutError

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", refuse)
    (line,) = command("run", clip("a.wav"), "segmentation=pyannote").lines
    assert "cannot fetch onnx/model.onnx" in line
