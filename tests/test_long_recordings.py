"""Blocks, the limit on length, decoding ahead, and a GPU that runs out of memory."""

import tempfile
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from loky.process_executor import TerminatedWorkerError
from material import DEMO, A, B, conversation, dialogue, encode, scene, silence, speech

from diarize import audio
from diarize.audio import SAMPLE_RATE, decode, read_audio
from diarize.corpus.decoding import decode_ahead
from diarize.corpus.inputs import Recording
from diarize.errors import AudioError, DiarizeError
from diarize.hardware import Hardware
from diarize.scoring import score


@pytest.mark.parametrize("size", [1000, 70_000, 10**7])
def test_blocks_make_up_the_whole_recording(size):
    blocks = list(decode(DEMO, size=size))
    assert {len(block) for block in blocks[:-1]} <= {size}
    np.testing.assert_array_equal(np.concatenate(blocks), conversation()[0])


def test_speakers_keep_their_labels_across_blocks_of_which_some_are_silent(diarizer):
    samples, reference = scene((A, 11, 17), (B, 17.5, 26), (A, 41, 47), (B, 47.5, 50.01))
    reports = []
    blocks = np.split(samples, SAMPLE_RATE * np.array([10, 20, 30, 40, 50]))
    result = diarizer.pipeline(blocks, progress=lambda work, *_: reports.append(work))
    assert [turn.speaker[-1] for turn in result.turns] == list("0101")
    assert score(reference, result).der < 5
    assert result.duration == pytest.approx(50.01)
    assert "embedding from 0:00:40" in reports


def test_known_speech_is_kept_across_blocks(diarizer):
    regions = np.array([[1, 4], [6, 10.5], [12, 14]])
    result = diarizer.pipeline(np.split(dialogue()[0], [8 * SAMPLE_RATE]), speech=regions)
    np.testing.assert_allclose([(turn.start, turn.end) for turn in result.turns], regions)


def test_a_recording_past_the_limit_is_refused_before_it_is_decoded(tmp_path):
    # Two seconds of sound, stamped 31 hours apart.
    with av.open(tmp_path / "a.mka", "w") as container:
        stream = container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="mono")
        for hours in (0, 31):
            frame = av.AudioFrame.from_ndarray(np.ones((1, SAMPLE_RATE), np.int16), "s16", "mono")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = hours * 3600 * SAMPLE_RATE
            container.mux(stream.encode(frame))
    with pytest.raises(AudioError, match=r"a.mka: it lasts over 30 hours"):
        next(decode(tmp_path / "a.mka"))


def test_the_limit_holds_where_no_header_tells_of_it(monkeypatch):
    monkeypatch.setattr(audio, "_LONGEST", 10 * SAMPLE_RATE)
    with pytest.raises(AudioError, match="lasts over"):
        list(decode(DEMO, size=SAMPLE_RATE))


def test_a_header_that_claims_too_much_is_not_believed(tmp_path):
    content = bytearray(encode(tmp_path / "a.flac", speech(A, 2), "flac").read_bytes())
    content[22:26] = b"\xff" * 4  # the number of samples: 74 hours
    (tmp_path / "a.flac").write_bytes(content)
    assert len(read_audio(tmp_path / "a.flac")) == 2 * SAMPLE_RATE


def test_decoding_ahead_gives_the_same_samples_and_errors_in_order(tmp_path, monkeypatch):
    paths = [encode(tmp_path / f"{n}.ogg", speech(A, 1 + n), "libopus", 48000) for n in range(5)]
    paths[2].write_text("text")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    decoded = decode_ahead((Recording(path, path.stem) for path in paths), None, workers=2)
    for path, (recording, blocks) in zip(paths, decoded, strict=True):
        assert recording.path == path
        if path == paths[2]:
            with pytest.raises(AudioError, match=r"2.ogg: cannot be decoded"):
                list(blocks)
        else:
            np.testing.assert_array_equal(np.concatenate(list(blocks)), read_audio(path))
    assert not any(scratch.iterdir())


def short_of_memory(diarizer, largest):
    """A diarizer whose networks fail on a larger batch, and the list of their failures."""
    cramped, failures = type(diarizer)("embedding=compact"), []

    def check(network, inputs):
        if len(inputs[0]) > largest:
            failures.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    for network in (cramped.pipeline.segmentation.network, cramped.pipeline.embedding.running):
        network.register_forward_pre_hook(check)
    return cramped, failures


def test_running_out_of_memory_lowers_the_batch_size_for_good(diarizer):
    cramped, failures = short_of_memory(diarizer, largest=2)
    samples = dialogue()[0]
    assert score(diarizer(samples, SAMPLE_RATE), cramped(samples, SAMPLE_RATE)).der < 0.5
    assert len(failures) >= 2
    failures.clear()
    cramped(samples, SAMPLE_RATE)
    assert not failures


def test_no_memory_at_all_gets_a_message(diarizer):
    with pytest.raises(DiarizeError, match="use --device cpu"):
        short_of_memory(diarizer, largest=0)[0](silence(1), SAMPLE_RATE)


def test_decoding_goes_on_here_once_its_workers_are_lost(monkeypatch, tmp_path):
    def submit(*_):
        raise TerminatedWorkerError

    monkeypatch.setattr("loky.ProcessPoolExecutor.submit", submit)
    recordings = [Recording(encode(tmp_path / "a.wav", silence(1)), "a")] * 3
    lengths = [len(next(blocks)) for _, blocks in decode_ahead(recordings, None, workers=1)]
    assert lengths == [SAMPLE_RATE] * 3


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="torch before 2.9")
@pytest.mark.parametrize("precision", ["tf32", "ieee"])
def test_a_gpu_is_made_repeatable_whatever_precision_the_program_has_set(request, precision):
    convolutions = torch.backends.cudnn.conv
    before = convolutions.fp32_precision
    request.addfinalizer(lambda: setattr(convolutions, "fp32_precision", before))
    convolutions.fp32_precision = precision
    with Hardware(torch.device("cuda")).repeatable():
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()
    assert convolutions.fp32_precision == precision
