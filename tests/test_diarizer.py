"""The whole pipeline from Python, on the ordinary inputs that break diarizers."""

import numpy as np
import pytest
import torch
from material import DEMO, A, B, C, conversation, dialogue, encode, scene, silence, speech

from diarize import Diarization
from diarize.audio import convert_audio
from diarize.errors import AudioError, SettingError
from diarize.scoring import score


def der(reference, result):
    return score(reference, result, collar=0.25).der


def chords(seconds):
    time = np.arange(2 * 16000) / 16000
    bars = [
        sum(np.sin(2 * np.pi * root * ratio * time) for ratio in (1, 1.26, 1.5)) * np.exp(-time)
        for root in (262, 196, 220, 175)
    ]
    return 0.1 * np.resize(np.concatenate(bars), seconds * 16000).astype(np.float32)


def test_the_demo(diarizer):
    result = diarizer(DEMO)
    assert result.speakers == ("SPEAKER_00", "SPEAKER_01", "SPEAKER_02")
    assert score(conversation()[1], result).der < 8
    assert list(result.turns) == sorted(result.turns)
    assert result.annotation.labels() == list(result.speakers)
    assert result.models["embedding"] == "compact"


@pytest.mark.parametrize("seconds", [0.005, 0.2, 1.3, 5.35, 10.0, 10.01])
@pytest.mark.parametrize("rate", [16000, 22050])
def test_short_recordings(diarizer, seconds, rate):
    samples = convert_audio(speech(B, 11), round(16000**2 / rate))[: round(seconds * rate)]
    result = diarizer(samples, rate)
    assert len(result.speakers) == 1 if seconds > 1 else len(result.speakers) <= 1
    assert all(0 <= turn.start < turn.end <= seconds + 1e-3 for turn in result.turns)


def test_one_word_in_silence(diarizer):
    (turn,) = diarizer(scene((B, 0.8, 1.2), duration=2)[0], 16000).turns
    assert (turn.start, turn.end) == pytest.approx((0.8, 1.2), abs=0.2)


def test_silence_and_music_hold_no_turns(diarizer):
    assert diarizer(silence(10), 16000, speakers=2) == Diarization()
    assert diarizer(chords(30), 16000) == Diarization()
    result = diarizer(np.concatenate([chords(30), speech(A, 10)]), 16000)
    assert len(result.speakers) == 1
    assert result.turns[0].start == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize("gains", [[1], [1, 1], [0, 1], [1, -1], [1e-3], [1e-5], [1e-12], [32768]])
def test_channels_and_level_do_not_matter(diarizer, gains):
    audio, reference = dialogue()
    assert der(reference, diarizer(torch.tensor(np.outer(gains, audio)), 16000)) < 3


def test_one_click_does_not_hide_a_very_quiet_recording(diarizer):
    audio, reference = dialogue()
    audio *= 1e-4
    audio[1000] = 1
    assert score(reference, diarizer(audio, 16000)).der < 8


def test_a_list_of_whole_numbers_is_audio(diarizer):
    audio, reference = dialogue()
    assert der(reference, diarizer((audio * 32767).astype(int).tolist(), 16000)) < 3


def test_clipping_does_not_matter(diarizer):
    audio, reference = dialogue()
    assert der(reference, diarizer(audio.clip(-0.1, 0.1), 16000)) < 3


def test_one_microphone_each(diarizer):
    left, right = scene((A, 0, 8), duration=17)[0], scene((B, 9, 17))[0]
    stereo = np.stack([left + 0.18 * right, right + 0.18 * left])
    assert len(diarizer(stereo, 16000).speakers) == 2
    assert diarizer(stereo, 16000, channel=2) == diarizer(stereo[1], 16000)


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [
        ("a.m4a", "aac", False),
        ("a.mp4", "aac", True),
        ("a.ogg", "libopus", False),
        ("a.mp3", "libmp3lame", False),
    ],
)
def test_containers_give_the_result_of_the_samples(diarizer, tmp_path, name, codec, video):
    audio, _ = dialogue()
    path = encode(tmp_path / name, audio, codec, 48000, "mono", video)
    assert der(diarizer(audio, 16000), diarizer(str(path))) < 1


def test_overlap_goes_to_both_speakers(diarizer):
    audio, reference = scene((A, 0, 10), (B, 7, 17))
    result = diarizer(audio, 16000)
    assert der(reference, result) < 6
    assert (result.overlaps[0][0], result.overlaps[-1][1]) == pytest.approx((7, 10), abs=0.4)


def test_an_interjection_follows_the_turn_that_holds_it(diarizer):
    first, second, *_ = diarizer(scene((A, 0, 10), (B, 4, 5), (B, 11, 16))[0], 16000).turns
    assert first.start < second.start < second.end < first.end
    assert (first.speaker, second.speaker) == ("SPEAKER_00", "SPEAKER_01")


@pytest.mark.parametrize(
    ("bounds", "found"),
    [
        ({"speakers": 1}, 1),
        ({"speakers": 5}, 5),
        ({"min_speakers": 4}, 4),
        ({"max_speakers": 1}, 1),
        ({"min_speakers": 1, "max_speakers": 9}, 2),
        ({"speakers": 20}, 20),
    ],
)
def test_speaker_counts_are_met_with_real_turns(diarizer, bounds, found):
    result = diarizer(dialogue()[0], 16000, **bounds)
    assert result.speakers == tuple(f"SPEAKER_{number:02d}" for number in range(found))
    assert min(turn.duration for turn in result.turns) > 0.05


def test_a_count_that_cannot_be_met_is_explained(diarizer, caplog):
    assert len(diarizer(speech(A, 1), 16000, min_speakers=10).speakers) < 10
    assert "too little speech for 10 speakers" in caplog.text


@pytest.mark.parametrize(
    "bounds",
    [
        {"min_speakers": 3, "max_speakers": 2},
        {"speakers": 4, "max_speakers": 3},
        {"speakers": 0},
        {"speakers": 2.5},
    ],
)
def test_impossible_counts_are_refused(diarizer, bounds):
    with pytest.raises(SettingError):
        diarizer(DEMO, **bounds)


def test_given_speech_is_labelled_exactly(diarizer):
    regions = [(12.0, 12.01), (1.0, 3.0), (3.2, 8.0), (7.0, 9.123), (17.0, 99.0)]
    result = diarizer(dialogue()[0], 16000, speech=regions)
    covered = [(span.start, span.end) for span in result.annotation.get_timeline().support()]
    assert covered == [(1.0, 3.0), (3.2, 9.123), (12.0, 12.01), (17.0, 19.0)]
    assert diarizer(dialogue()[0], 16000, speech=result.annotation) == result
    assert diarizer(dialogue()[0], 16000, speech=[]) == Diarization()


def test_labels_hold_throughout_a_long_recording(diarizer):
    order = np.random.default_rng(0).permutation([A, B, C] * 15)
    audio, reference = scene(*((who, 6.5 * i, 6.5 * i + 5.5) for i, who in enumerate(order)))
    result = diarizer(audio, 16000)
    assert len(result.speakers) == 3
    assert score(reference, result).confusion < 1


def test_each_goes_on_past_a_bad_file(diarizer, tmp_path):
    (tmp_path / "a.wav").write_text("text")
    encode(tmp_path / "more/b.WAV", dialogue()[0])
    results = dict(diarizer.each(tmp_path, speakers=1))
    assert isinstance(results[tmp_path / "a.wav"], AudioError)
    assert results[tmp_path / "more/b.WAV"].speakers == ("SPEAKER_00",)
    with pytest.raises(AudioError, match="is a folder"):
        diarizer(tmp_path)
    with pytest.raises(AudioError, match="needs its sample rate"):
        diarizer(silence(1))


def test_progress_is_reported_to_the_end(diarizer):
    reports = []
    diarizer(dialogue()[0], 16000, progress=lambda *report: reports.append(report))
    assert [work for work, done, total in reports if done == total] == ["segmenting", "embedding"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_agrees_with_the_cpu(diarizer):
    on_cpu, on_gpu = (
        type(diarizer)("embedding=compact", "precision=float32", device=device)(DEMO)
        for device in ("cpu", "cuda")
    )
    assert score(on_cpu, on_gpu).der < 0.2
    assert diarizer(DEMO) == diarizer(DEMO)
    assert score(on_cpu, diarizer(DEMO)).der < 2
