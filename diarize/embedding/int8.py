"""An ECAPA whose wide products are in 8-bit integers, for x86 processors without bfloat16."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from diarize.embedding.ecapa_tdnn import EcapaTdnn, Unit

_LEVELS = 127  # inputs get only seven bits, since AVX2 adds each pair of products in sixteen


class Int8Unit(nn.Module):
    """Each frame and each output has a step of its own, so no vector depends on its batch."""

    def __init__(self, unit: Unit) -> None:
        super().__init__()
        weight, self.bias, self.norm = unit.conv.weight.detach(), unit.conv.bias, unit.norm
        steps = weight.abs().amax(1).clamp(min=1e-12) / _LEVELS
        whole = (weight / steps[:, None]).round()
        packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self.weights = packed, steps, torch.zeros(len(weight), dtype=torch.int64)
        self.sums = whole.sum(1) * steps

    def forward(self, x: Tensor) -> Tensor:
        frames = x.flatten(0, 1)
        low = frames.amin(1, keepdim=True)
        step = (frames.amax(1, keepdim=True) - low).clamp(min=1e-12) / _LEVELS
        whole = (frames - (low - step / 2)).div_(step).to(torch.int8).view(torch.uint8)
        # oneDNN takes one step for all frames, so it gets 1 and theirs are applied afterwards.
        y = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, *self.weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        y = y.mul_(step).addcmul_(low, self.sums).add_(self.bias)
        return self.norm(y.relu_()).unflatten(0, x.shape[:2])


def in_int8(network: EcapaTdnn) -> nn.Module:
    """A copy for inference. The seven layers that it replaces hold most of the arithmetic."""
    copy = deepcopy(network).requires_grad_(False)
    wide = [f"blocks.{block}.tdnn{layer}" for block in range(3) for layer in (1, 2)]
    for name in (*wide, "mfa"):
        copy.set_submodule(name, Int8Unit(copy.get_submodule(name)))  # type: ignore[arg-type]
    return copy
