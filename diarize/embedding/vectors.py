"""What the embedders that are networks share: from excerpts, in batches, to unit vectors."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from diarize.arrays import Floats
from diarize.audio import Audio
from diarize.excerpts import Excerpts
from diarize.hardware import Hardware
from diarize.progress import Progress, no_progress, tracked


class VectorEmbedder(ABC):
    name: str
    hardware: Hardware
    batch_size: int

    @abstractmethod
    def __call__(self, waveforms: Tensor) -> Tensor:
        """Waveforms of one length, (batch, samples), to vectors, (batch, dimension)."""

    def embed(self, audio: Audio, excerpts: Excerpts, progress: Progress = no_progress) -> Tensor:
        """Still on the device and with their gradients, for training."""
        batches = excerpts.batches(self.batch_size)
        if not batches:
            return torch.empty(0, 1)
        samples = torch.from_numpy(audio).to(self.hardware.device)
        vectors = [
            self(excerpts.waveforms(samples, batch))
            for batch in tracked(batches, "embedding", progress)
        ]
        return torch.nn.functional.normalize(torch.cat(vectors))[np.concatenate(batches).argsort()]

    def describe(
        self, audio: Audio, excerpts: Excerpts, progress: Progress = no_progress
    ) -> Floats:
        return self.embed(audio, excerpts, progress).cpu().numpy()
