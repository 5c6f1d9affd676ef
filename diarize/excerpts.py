"""The audio behind each piece's vector, and batches of it that need no padding."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from diarize.arrays import Integers

HOP = 160  # samples; excerpts are put together from hops
SHORTEST = 50  # hops; less speech than this is repeated
_LENGTH_STEP = 25  # hops; few distinct lengths make full batches without padding


@dataclass(frozen=True)
class Excerpts:
    """The audio that stands for each piece: `sizes` entries of `hops`, from `firsts` on."""

    hops: Integers
    firsts: Integers
    sizes: Integers

    def batches(self, size: int) -> list[Integers]:
        """The numbers of the pieces, in batches whose waveforms have one length."""
        lengths = _rounded(self.sizes)
        groups = (np.flatnonzero(lengths == length) for length in np.unique(lengths))
        return [
            batch for group in groups for batch in np.split(group, range(size, len(group), size))
        ]

    def waveforms(self, samples: Tensor, batch: Integers) -> Tensor:
        whole = samples[: len(samples) // HOP * HOP]
        whole = (whole if len(whole) else samples.repeat(HOP)[:HOP]).view(-1, HOP)
        places = (
            self.firsts[batch, None]
            + np.arange(int(_rounded(self.sizes[batch]).max())) % self.sizes[batch, None]
        )
        hops = torch.from_numpy(self.hops[places].clip(max=len(whole) - 1).ravel())
        return whole.index_select(0, hops.to(whole.device)).view(len(batch), -1).float()


def _rounded(sizes: Integers) -> Integers:
    return np.maximum((sizes + _LENGTH_STEP // 2) // _LENGTH_STEP * _LENGTH_STEP, SHORTEST)
