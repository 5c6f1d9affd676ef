import numpy as np
import pytest
import torch
from material import conversation

from diarize.building import Blueprint
from diarize.embedding.onnx import quiet_runtime
from diarize.segmentation.powerset import stitch
from diarize.segmentation.pyannet import (
    CLASS_SPEAKERS,
    SEGMENTATION_3,
    WINDOW_FRAMES,
    WINDOW_SAMPLES,
)


def test_the_network_agrees_with_onnx_runtime():
    windows = conversation()[0][: 5 * WINDOW_SAMPLES].reshape(5, -1)
    session = quiet_runtime().InferenceSession(SEGMENTATION_3.fetch())
    (expected,) = session.run(None, {"input_values": windows[:, None]})
    segmenter = Blueprint.of({"segmentation": "pyannote"}).stage("segmentation")
    with torch.inference_mode(), segmenter.hardware.repeatable():
        ours = segmenter.network(torch.tensor(windows, device=segmenter.hardware.device))
    np.testing.assert_allclose(ours.cpu(), expected, atol=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_stitching_undoes_each_windows_own_numbering(seed):
    random = np.random.default_rng(seed)
    firsts = np.arange(8) * 290
    classes = np.resize(random.permutation(7).repeat(30), firsts[-1] + WINDOW_FRAMES)
    truth = np.array(CLASS_SPEAKERS)[classes]
    windows = [
        truth[first : first + WINDOW_FRAMES, random.permutation(3) if first else slice(None)]
        for first in firsts
    ]
    probabilities = (np.array(windows)[:, :, None] == CLASS_SPEAKERS).all(-1).astype(np.float32)
    lanes, counts = stitch(probabilities, firsts)
    np.testing.assert_allclose(lanes, truth, atol=1e-5)
    np.testing.assert_allclose(counts, truth.sum(1, keepdims=True) >= (1, 2), atol=1e-5)


def test_a_lane_is_a_new_local_speaker_after_a_long_silence(diarizer):
    lanes = np.zeros((2000, 3), np.float32)
    for first in (0, 200, 1500):
        lanes[first : first + 100, 0] = 1
    turns = diarizer.pipeline.segmentation.decide(lanes, lanes[:, :2], duration=33.75)
    assert turns.speakers.tolist() == [0, 0, 1]
    np.testing.assert_allclose(turns.starts, [0, 3.40, 25.33], atol=0.01)
