"""The classic system as users meet it."""

import json

import numpy as np
import pytest
from material import DEMO, A, B, conversation, dialogue, encode, scene, silence, speech

from diarize import Diarizer, hub
from diarize.acoustics.mfcc import mfcc
from diarize.audio import SAMPLE_RATE, convert_audio
from diarize.errors import SettingError
from diarize.model_writing import write_model
from diarize.scoring import score
from diarize.segmentation.gmm import CLASSES, COEFFICIENTS
from diarize.stages import LocalTurns, Voices


@pytest.fixture(scope="module")
def classic():
    return Diarizer("preset=classic")


def test_it_needs_no_network_and_no_download(monkeypatch):
    monkeypatch.setattr(hub.HubFile, "fetch", None)
    monkeypatch.setattr("torch.nn.Module.__init__", None)
    audio, reference = conversation()
    result = Diarizer("preset=classic")(audio, SAMPLE_RATE)
    assert score(reference, result).der < 25
    assert len(result.speakers) == 3
    assert not result.voiceprints
    assert {turn.confidence for turn in result.turns} == {None}


@pytest.mark.parametrize(
    "settings",
    [
        "clustering=bic",
        "clustering=bic segmentation=reference resegmentation=none",
        "preset=classic clustering.swamp=4",
        "segmentation=gmm embedding=compact",
    ],
)
def test_its_stages_mix_with_others(settings):
    audio, reference = conversation()
    known = reference if "reference" in settings else None
    result = Diarizer(*settings.split())(audio, SAMPLE_RATE, speech=known)
    assert score(reference, result).der < 25


@pytest.mark.parametrize(
    "settings",
    [
        "clustering=bic embedding=compact",
        "embedding=mfcc clustering=sharc",
        "preset=classic resegmentation=vbx",
        "resegmentation=viterbi clustering=ahc",
    ],
)
def test_cepstra_and_x_vectors_do_not_mix(settings):
    with pytest.raises(SettingError, match=r"works on cepstra and .* on x-vectors"):
        Diarizer(*settings.split())


@pytest.mark.parametrize("speakers", [1, 2, 5, 30])
def test_a_given_count_is_kept(classic, speakers):
    assert len(classic(dialogue()[0], SAMPLE_RATE, speakers=speakers).speakers) == speakers


@pytest.mark.parametrize(
    "audio",
    [silence(5), silence(0.001), silence(5) + 0.5, np.random.default_rng(0).normal(0, 0.1, 80_000)],
    ids=["silence", "instant", "offset", "hiss"],
)
def test_no_speech_gives_no_turns(classic, audio):
    assert classic(audio, SAMPLE_RATE).turns == ()


@pytest.mark.parametrize("seconds", [0.005, 0.1, 0.5, 1.5])
@pytest.mark.parametrize("sound", [lambda seconds: speech(A, seconds), silence])
def test_anything_given_as_speech_has_one_speaker(classic, seconds, sound):
    result = classic(sound(seconds), SAMPLE_RATE, speech=[(0, seconds)])
    assert [(turn.start, turn.end) for turn in result.turns] == [(0, seconds)]


def test_blocks_are_joined_and_the_level_is_ignored(classic):
    audio, reference = scene((A, 0, 9), (B, 9.5, 18), (A, 31, 39), (B, 40, 49), duration=50)
    result = classic.pipeline(np.split(audio / 1000, 5))
    assert score(reference, result, collar=0.25).der < 5


def test_rare_speech_in_a_quiet_room_is_found(classic):
    audio, reference = scene((A, 50, 54), duration=150)
    hiss = np.random.default_rng(0).normal(0, speech(A, 4).std() / 1000, len(audio))
    assert score(reference, classic(audio + hiss, SAMPLE_RATE)).der < 15


def test_the_band_is_recognised(classic):
    wide = speech(B, 8)
    spectrum, hertz = np.fft.rfft(wide), np.fft.rfftfreq(len(wide), 1 / SAMPLE_RATE)
    narrow = convert_audio(np.fft.irfft(spectrum * (hertz > 300) * (hertz < 3400)), SAMPLE_RATE)
    for audio, band in ((wide, "wide"), (narrow, "narrow")):
        classes = classic.pipeline.segmentation.classify(mfcc(audio, COEFFICIENTS))
        assert CLASSES[np.bincount(classes).argmax()].startswith(band)


@pytest.mark.parametrize(("gap", "second", "turns"), [(0.29, 0, 1), (0.3, 0, 2), (0.29, 1, 2)])
def test_one_speakers_pause_under_0_3_s_is_bridged(classic, gap, second, turns):
    local = LocalTurns(np.array([0, 1 + gap]), np.array([1.0, 2.0]), np.arange(2))
    pieces, _ = classic.pipeline.cutting(local)
    voices = Voices(pieces, np.ones((len(pieces), 1)), "")
    assert len(classic.pipeline.assembly(voices, pieces.turns * second).turns) == turns


def test_a_model_folder_gives_the_same_turns(classic, tmp_path):
    write_model(tmp_path, classic.blueprint.config, classic.pipeline)
    assert Diarizer(model=tmp_path)(DEMO) == classic(DEMO)


def test_the_command_writes_every_format_and_resumes(command, tmp_path):
    recording = encode(tmp_path / "talk.wav", dialogue()[0])
    formats = "rttm,json,csv,txt,srt,vtt,audacity,textgrid,html"
    arguments = ("run", recording, "preset=classic", "--format", formats)
    assert command(*arguments).status == 0
    stored = json.loads((tmp_path / "diarize-out/talk.json").read_text())
    assert stored["models"]["clustering"] == "bic"
    assert "from an earlier run" in command(*arguments).out
    assert command("run", recording, "embedding=compact").status == 0
    assert command(*arguments).status == 0  # although the folder now remembers `compact`


def test_linking_is_refused(command, tmp_path):
    recording = encode(tmp_path / "talk.wav", dialogue()[0])
    outcome = command("link", recording, "--out", "linked", "preset=classic")
    assert outcome.status == 1
    assert "no voiceprints" in outcome.lines[0]
