"""Local speakers, with overlap, from a network that hears ten seconds at a time."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from diarize import timeline
from diarize.arrays import Floats, Integers
from diarize.audio import SAMPLE_RATE, Audio
from diarize.errors import require
from diarize.hardware import Hardware, InParts
from diarize.progress import Progress, no_progress, tracked
from diarize.segmentation.pyannet import (
    CLASS_SPEAKERS,
    FRAME_STEP,
    FRAME_WIDTH,
    SEGMENTATION_3,
    WINDOW_FRAMES,
    WINDOW_SAMPLES,
    PyanNet,
    from_onnx,
)
from diarize.stages import LocalTurns
from diarize.weights import SEGMENTATION
from diarize.weights.storage import pack_weights, read_weights

_FRAME = FRAME_STEP / SAMPLE_RATE
_FIRST_FRAME = (FRAME_WIDTH - FRAME_STEP) / 2 / SAMPLE_RATE
_WINDOW = WINDOW_SAMPLES / SAMPLE_RATE
_SPEAKERS = np.array(CLASS_SPEAKERS, np.float32)
_ORDERS = np.array(list(permutations(range(3))))


@dataclass
class Powerset:
    name: str
    network: PyanNet
    hardware: Hardware
    step: float
    speech_threshold: float
    overlap_threshold: float
    shortest_pause: float
    shortest_turn: float

    def __post_init__(self) -> None:
        require(0.1 <= self.step <= 8, "segmentation.step must be from 0.1 to 8 seconds")
        require(
            0 < self.speech_threshold <= 1 and 0 < self.overlap_threshold <= 1,
            "the thresholds of segmentation must be above 0 and at most 1",
        )
        require(
            min(self.shortest_pause, self.shortest_turn) >= 0,
            "the lengths of segmentation cannot be negative",
        )
        self.network.to(self.hardware.device)
        self._in_parts = InParts()

    def pack(self) -> bytes:
        return pack_weights("pyannet", self.network.state_dict(), name=self.name)

    def __call__(
        self, audio: Audio, speech: Floats | None = None, progress: Progress = no_progress
    ) -> LocalTurns:
        lanes, counts = stitch(*self.classify(audio, progress))
        return self.decide(lanes, counts, len(audio) / SAMPLE_RATE, speech)

    @torch.inference_mode()
    def classify(self, audio: Audio, progress: Progress = no_progress) -> tuple[Floats, Integers]:
        """Class probabilities (windows, frames, 7), and the frame at which each window starts."""
        last = max(0, -((WINDOW_SAMPLES - len(audio)) // FRAME_STEP))
        firsts = np.linspace(0, last, int(np.ceil(last * _FRAME / self.step)) + 1).astype(np.int64)
        samples = torch.from_numpy(audio).to(self.hardware.device)
        batches = []
        size = self.hardware.batch_size(32)
        for done in tracked(range(0, len(firsts), size), "segmenting", progress):
            windows = [
                samples[i : i + WINDOW_SAMPLES] for i in firsts[done : done + size] * FRAME_STEP
            ]
            windows[-1] = F.pad(windows[-1], (0, WINDOW_SAMPLES - len(windows[-1])))
            with self.hardware.repeatable(), self.hardware.autocast():
                batches.append(self._in_parts(self.network, torch.stack(windows)))
        return torch.cat(batches).exp().cpu().numpy(), firsts

    def decide(
        self, lanes: Floats, counts: Floats, duration: float, speech: Floats | None = None
    ) -> LocalTurns:
        """Switch on, in each frame, as many of the most active lanes as there are speakers."""
        edges = _FIRST_FRAME + _FRAME * np.arange(len(lanes) + 1)
        edges[0], edges[-1] = 0, np.inf
        if speech is None:
            anybody = counts[:, 0] > self.speech_threshold
            speech = np.array([[0, duration]])
            shortest = self.shortest_turn
        else:
            bounds = np.searchsorted(edges, speech.T)
            anybody = timeline.coverage((bounds[0] - 1).clip(0), bounds[1], len(lanes)) > 0
            shortest = 0.0
        talking = anybody * (1 + (counts[:, 1] > self.overlap_threshold))
        ranks = np.argsort(np.argsort(-lanes, kind="stable"))
        lane, first, last = timeline.runs((ranks < talking[:, None]).T)
        starts, ends, lane = timeline.join(
            edges[first], edges[last].clip(max=duration), lane, self.shortest_pause
        )
        long = ends - starts > shortest
        starts, ends, source = timeline.crop(starts[long], ends[long], speech)
        lane = lane[long][source]
        # A lane keeps its speaker only across a gap whose two sides one window has heard well.
        memory = 0.7 * (_WINDOW - self.step)
        is_new = np.diff(lane, prepend=-1).astype(bool)
        is_new[1:] |= starts[1:] - ends[:-1] > memory
        return LocalTurns(starts, ends, is_new.cumsum() - 1)


def adapted(weights: str | None, hardware: Hardware, **settings: Any) -> Powerset:
    state, details = read_weights(weights or SEGMENTATION, "pyannet")
    name = details.get("name", SEGMENTATION_3.repository)
    return Powerset(name, PyanNet.of(state), hardware, **settings)


def published(weights: str | None, hardware: Hardware, **settings: Any) -> Powerset:
    if weights:
        return adapted(weights, hardware, **settings)
    network = PyanNet.of(from_onnx(SEGMENTATION_3.fetch()))
    return Powerset(SEGMENTATION_3.repository, network, hardware, **settings)


def stitch(probabilities: Floats, firsts: Integers) -> tuple[Floats, Floats]:
    """Average overlapping windows, each with its speakers in the order that best fits the last.

    Gives the activity of three lanes, (frames, 3), and the probabilities that at least one
    person and that two people talk, (frames, 2).
    """
    # The network is least sure at a window's ends, where it has context on one side only.
    taper = np.hamming(WINDOW_FRAMES).astype(np.float32)[:, None]
    at_least = (_SPEAKERS.sum(1, keepdims=True) >= (1, 2)).astype(np.float32)
    lanes, counts, weights = (
        np.zeros((firsts[-1] + WINDOW_FRAMES, n), np.float32) for n in (3, 2, 1)
    )
    for first, window in zip(firsts, probabilities, strict=True):
        span = slice(first, first + WINDOW_FRAMES)
        tapered = taper * window
        activity = tapered @ _SPEAKERS
        agreement = lanes[span].T @ activity
        lanes[span] += activity[:, _ORDERS[agreement[range(3), _ORDERS].sum(1).argmax()]]
        counts[span] += tapered @ at_least
        weights[span] += taper
    return lanes / weights, counts / weights
