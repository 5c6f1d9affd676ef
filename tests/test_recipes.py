"""The recipes' commands, against miniature corpora served on loopback."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from miniature_corpora import SECONDS, publish_ami, publish_voxconverse, serving, wav

from diarize.formats.rttm import read_rttm
from diarize.scoring.evaluation import evaluate
from recipes import command, fetching
from recipes.ami import __main__ as ami
from recipes.journal import stamp
from recipes.voxconverse import __main__ as voxconverse

BRIEF = ["training.loop.steps=2", "training.loop.validations=1", "e2e.loop.steps=1"]
BRIEF += ["training.lessons.recordings=1", "tune.trials=1", "device=cpu", "precision=float32"]
SYSTEMS = ["AHC", "Spectral", "SHARC", "SHARC + VBx", "E2E-SHARC + VBx"]
TEST_MEETING = "amicorpus/ES2004a/audio/ES2004a.Mix-Headset.wav"


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str

    @property
    def worked_on(self) -> list[str]:
        return [line.removesuffix(" ...") for line in self.err.splitlines() if line.endswith("...")]

    @property
    def errors(self) -> list[str]:
        return [line for line in self.err.splitlines() if line.startswith("error: ")]


@pytest.fixture
def server(monkeypatch):
    """Stands in for every host that the recipes know."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetching, "PAUSES", (0, 0))
    with serving() as server:
        monkeypatch.setattr(ami, "RELEASE", publish_ami(server))
        monkeypatch.setattr(voxconverse, "RELEASE", publish_voxconverse(server))
        yield server


@pytest.fixture
def work(tmp_path) -> Path:
    return tmp_path / "my wörk [1]"


@pytest.fixture
def run(server, work, capsys) -> Callable[..., Run]:
    def run(recipe, *arguments: object) -> Run:
        usual = ["--work", work, "--embedding", "compact"]
        with pytest.raises(SystemExit) as end:
            command.run(recipe.main, [str(each) for each in (*usual, *arguments)])
        return Run(end.value.code, *capsys.readouterr())

    return run


def names(folder: Path) -> list[str]:
    return sorted(file.stem for file in folder.glob("*.wav"))


def read_report(folder: Path) -> dict:
    report = json.loads((folder / "report.json").read_text())
    assert [(row["speech_regions"], row["system"]) for row in report["results"]] == [
        (regions, system) for regions in ("reference", "automatic") for system in SYSTEMS
    ]
    assert all(step["seconds"] > 0 and step["peak_bytes"] > 0 for step in report["steps"].values())
    return report


def test_ami_from_download_to_report(run, server, work):
    meeting = "amicorpus/beamformed/ES2004a/ES2004a_MDM8.wav"
    server.drops[meeting] = 1
    arguments = ("--microphone", "mdm", *BRIEF)
    first = run(ami, *arguments)
    assert first.status == 0, first.err
    assert (meeting, len(server.files[meeting]) // 2) in server.requests

    folder = work / "mdm-default"
    report = read_report(folder)
    assert "| Published, forgiving |" in first.out
    assert " 2.11 |" in first.out
    assert "inferred" in first.out
    assert "reportedly trained on AMI" in first.out
    assert "Published" not in first.out.partition("With automatic")[2]
    assert [(each["system"], each["der"]) for each in report["published"]] == [
        ("SHARC + VBx", 2.11)
    ]

    # The figures are those that `diarize score` gives for the files that were written.
    data = folder / "data/evaluation"
    for row in report["results"]:
        rttm = folder / "rttm" / Path(row["model"]).name
        for protocol, collar, skip in [("full", 0, 0), ("fair", 0.25, 0), ("forgiving", 0.25, 1)]:
            total = evaluate(data, rttm, uem=data, collar=collar, skip_overlap=bool(skip)).total
            assert row["scores"][protocol]["der"] == pytest.approx(total.der)
        assert row["scores"]["full"]["miss"] < 25

    server.requests.clear()
    again = run(ami, *arguments)
    assert (again.status, again.worked_on, again.out, server.requests) == (0, [], first.out, [])

    changed = run(ami, *arguments, "e2e.loop.seed=1", "--until", "train")
    assert changed.worked_on == ["train e2e"]

    shutil.rmtree(folder / "models/ahc-automatic")
    redone = run(ami, *arguments, "e2e.loop.seed=1", "device=auto").worked_on
    assert {"tune ahc-automatic", "score ahc-automatic"} <= set(redone)
    assert all("ahc-automatic" in step or "e2e-" in step for step in redone)


def test_voxconverse_as_published_from_download_to_report(run, server, work):
    server.files["kaist/voxconverse_dev_wav.zip"] += b"wrong checksum"
    del server.files["kaist/voxconverse_test_wav.zip"]
    server.drops["oxford/voxconverse_test_wav.zip"] = 2
    arguments = ("preset=paper", "sharc.width=8", *BRIEF)
    first = run(voxconverse, *arguments)
    assert first.status == 0, first.err

    report = read_report(work / "paper")
    assert "5.51 |" in first.out
    for row in report["results"]:
        assert ("segmentation.step" in row["settings"]) == (row["speech_regions"] == "automatic")
        assert row["settings"]["cutting.piece"] == 0.75
        if "SHARC" in row["system"]:
            assert row["settings"]["clustering.k"] == 30
            assert row["settings"]["clustering.threshold"] == 0.8

    server.requests.clear()
    again = run(voxconverse, *arguments)
    assert (again.status, again.worked_on, server.requests) == (0, [], [])

    moved = run(voxconverse, *arguments, "--work", work.rename(work.with_name("moved")))
    assert (moved.status, moved.worked_on, server.requests) == (0, ["download", "prepare"], [])


def test_ami_prepares_each_microphone_with_its_odd_files(run, work):
    for microphone, suffix, training in [
        ("headset", ".Mix-Headset.wav", ["ES2010d", "IS1003b", "TS3007c"]),
        ("sdm", ".Array1-01.wav", ["ES2010d", "TS3007c"]),
        ("mdm", "_MDM8.wav", ["ES2010d", "TS3007c"]),
    ]:
        done = run(ami, "--microphone", microphone, "--until", "prepare")
        assert (done.status, done.worked_on) == (0, ["download", "prepare"])
        folder = work / f"{microphone}-default/data/training"
        assert names(folder) == training
        assert (folder / "TS3007c.wav").resolve().name == f"TS3007c{suffix}"
        assert read_rttm(folder / "TS3007c.rttm")["TS3007c"].turns[-1].end == SECONDS


def test_voxconverse_holds_development_data_out_of_dev(run, work):
    assert run(voxconverse, "--until", "prepare").status == 0
    assert {folder.name: names(folder) for folder in (work / "default/data").iterdir()} == {
        "training": ["afjiv", "ahnss"],
        "development": ["abjxc"],
        "evaluation": ["aepyx"],
    }
    assert not list(work.rglob("._*"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "HTTP 404"), (b"<html>Sign in</html>", "cannot be decoded"), (wav(50, 5), "lasts 5.0")],
    ids=["missing", "not audio", "too short"],
)
def test_a_bad_meeting_stops_the_download_which_then_goes_on(run, server, work, content, cause):
    good = server.files.pop(TEST_MEETING)
    if content:
        server.files[TEST_MEETING] = content
    failed = run(ami)
    (error,) = failed.errors
    assert failed.status == 1
    assert TEST_MEETING in error
    assert cause in error
    assert not list(work.rglob("*ES2004a.Mix*"))

    server.files[TEST_MEETING] = good
    server.requests.clear()
    assert run(ami, "--until", "download").status == 0
    assert server.requests == [(TEST_MEETING, 0)]


def test_an_archive_that_no_host_has_whole_is_refused(run, server, work):
    server.files["oxford/voxconverse_dev_wav.zip"] += b"!"
    del server.files["kaist/voxconverse_dev_wav.zip"]
    failed = run(voxconverse)
    (error,) = failed.errors
    assert failed.status == 1
    assert "MD5" in error
    assert "HTTP 404" in error
    assert not list(work.rglob("*wav*"))


def test_references_of_another_version_are_refused_before_any_audio(run, server):
    rttm = "setup/only_words/rttms/test/ES2004a.rttm"
    server.files[rttm] = server.files[rttm].partition(b"\n")[2]
    (error,) = run(ami).errors
    assert "its test set has 1 recordings" in error
    assert not [path for path, _ in server.requests if path.endswith(".wav")]


@pytest.mark.parametrize("lost", [TEST_MEETING, "references/uems/dev/IS1008a.uem"])
def test_a_lost_download_is_fetched_again(run, server, work, lost):
    run(ami, "--until", "prepare")
    (work / "downloads" / lost).unlink()
    server.requests.clear()
    assert run(ami, "--until", "prepare").status == 0
    assert [Path(path).name for path, _ in server.requests] == [Path(lost).name]


def test_a_copy_in_any_layout_is_read_and_left_alone(run, server, work, tmp_path):
    copy, setup = tmp_path / "copy", server.copy("setup", tmp_path / "setup")
    server.copy("amicorpus", copy / "wav_db")
    before = stamp([copy, setup])
    arguments = ("--corpus", copy, "--references", setup, "--until", "prepare")
    assert run(ami, *arguments).status == 0
    assert (server.requests, stamp([copy, setup])) == ([], before)

    (link,) = (work / "headset-default/data/evaluation").glob("*.wav")
    link.resolve().write_bytes(wav(50, 9.6))
    assert run(ami, *arguments).worked_on == ["download", "prepare"]
    assert link.with_suffix(".uem").read_text().split()[-1] == "9.600000"


def test_every_fault_of_a_copy_is_named_at_once(run, server, tmp_path):
    copy = server.copy("amicorpus", tmp_path / "copy")
    shutil.rmtree(copy / "ES2004a")
    (copy / "IS1008a/audio/IS1008a.Mix-Headset.wav").write_bytes(wav(36, 2))
    short, missing = run(ami, "--corpus", copy).errors
    assert "IS1008a.Mix-Headset.wav: lasts 2.0 s" in short
    assert "ES2004a.Mix-Headset.wav: No such file" in missing


def test_a_copy_of_voxconverse_may_be_packed_or_not(run, server, work, tmp_path):
    copy = server.copy("kaist", tmp_path / "copy")
    shutil.unpack_archive(copy / "voxconverse_test_wav.zip", copy)
    (copy / "voxconverse_test_wav.zip").unlink()
    before = stamp([copy])
    assert run(voxconverse, "--corpus", copy, "--until", "prepare").status == 0
    assert (server.requests, stamp([copy])) == ([("archive.zip", 0)], before)
    assert (work / "default/data/evaluation/aepyx.wav").resolve().is_relative_to(copy.resolve())

    shutil.rmtree(work)
    (copy / "voxconverse_dev_wav.zip").write_bytes(b"half an archive")
    (error,) = run(voxconverse, "--corpus", copy).errors
    assert "MD5" in error
    assert (copy / "voxconverse_dev_wav.zip").exists()


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["sharc.loop.step=3"], "did you mean training.loop.steps"),
        (["training.trails=3"], "there is no setting training.trails"),
        (["tune.trials=many"], "whole number"),
        (["clustering=ahc"], "leave it out"),
        (["segmentation=reference"], "leave out"),
        (["preset=papre"], "choose from"),
        (["--embedding", "auto"], "names its embedder"),
        (["--corpus", "no/such/folder"], "no such folder"),
        (["mdm"], "key=value"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(run, server, work, arguments, remedy):
    failed = run(ami, *arguments)
    (error,) = failed.errors
    assert remedy in error
    assert (failed.status, server.requests, work.exists()) == (1, [], False)


def test_a_recipe_writes_only_where_it_may(run, work, tmp_path):
    assert "choose a --work outside" in run(ami, "--corpus", tmp_path).errors[0]
    mine = work / "headset-default/data/mine.rttm"
    mine.parent.mkdir(parents=True)
    mine.touch()
    assert "not a recipe's folder" in run(ami).errors[0]
    assert "another --work" in run(ami, "--work", mine).errors[0]
    assert mine.exists()
