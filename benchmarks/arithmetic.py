"""How much arithmetic the networks need, and how much the hardware can do."""

import time
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from diarize import Diarizer
from diarize.hardware import Hardware
from diarize.segmentation.pyannet import WINDOW_FRAMES, WINDOW_SAMPLES


def operations(diarizer: Diarizer, recordings: list[Path]) -> dict[str, float]:
    """Multiplications and additions in each network's products, on these recordings."""
    segmenter, embedder = diarizer.pipeline.segmentation, diarizer.pipeline.embedding
    seen: Counter[str] = Counter()

    def count(stage: str, network: nn.Module, axes: int):
        return network.register_forward_pre_hook(
            lambda _, inputs: seen.update({stage: inputs[0].shape[:axes].numel()})
        )

    with count("windows", segmenter.network, 1), count("frames", embedder.running, 2):
        for recording in recordings:
            diarizer(recording)
    device = embedder.hardware.device
    # Torch does not count an LSTM's, in which each weight serves once a frame.
    recurrent = (
        2 * WINDOW_FRAMES * sum(each.numel() for each in segmenter.network.lstm.parameters())
    )
    window = _counted(segmenter.network.frames, torch.ones(1, WINDOW_SAMPLES, device=device))
    frame = _counted(embedder.network, torch.ones(1, 200, 80, device=device)) / 200
    return {
        "segmentation": seen["windows"] * (window + recurrent),
        "embedding": seen["frames"] * frame,
    }


@torch.no_grad()
def peak(hardware: Hardware) -> float:
    """Operations a second in one large product, in the hardware's precision."""
    size = 2048 if hardware.device.type == "cpu" else 8192
    dtype = torch.bfloat16 if hardware.bfloat16 else torch.float32
    left, right = torch.randn(2, size, size, dtype=dtype, device=hardware.device)

    def seconds(product) -> float:
        started = time.perf_counter()
        product().flatten()[0].item()
        return time.perf_counter() - started

    # Torch hands these to different libraries, and either may be the faster.
    ways = (
        lambda: left @ right.T,
        lambda: F.conv2d(left.view(16, -1, size).mT[:, :, None], right[:, :, None, None]),
    )
    return 2 * size**3 / min(seconds(way) for way in ways for _ in range(10))


@torch.no_grad()
def _counted(network, inputs: Tensor) -> int:
    with FlopCounterMode(display=False) as counter:
        network(inputs)
    return counter.get_total_flops()
