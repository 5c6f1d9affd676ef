"""X-vectors from an ECAPA-TDNN: SpeechBrain's on the hub, or the compact one in this package."""

import hashlib
import logging
from dataclasses import replace
from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from diarize.acoustics.filterbanks import SpeechBrainFilterbanks
from diarize.audio import read_audio
from diarize.embedding.ecapa_tdnn import EcapaTdnn, from_speechbrain
from diarize.embedding.int8 import in_int8
from diarize.embedding.vectors import VectorEmbedder
from diarize.errors import ModelError, SettingError
from diarize.hardware import Hardware, InParts
from diarize.hub import HubFile
from diarize.stages import Embedder
from diarize.weights import COMPACT_ECAPA, PROBE
from diarize.weights.storage import pack_weights, read_weights

logger = logging.getLogger(__name__)

_SAME_VECTOR = 0.998  # cosine; two pieces of one voice have about 0.6

VOXCELEB_ECAPA = HubFile(
    "speechbrain/spkrec-ecapa-voxceleb",
    "embedding_model.ckpt",
    revision="0f99f2d0ebe89ac095bcc5903c4dd8f72b367286",
    sha256="0575cb64845e6b9a10db9bcb74d5ac32b326b8dc90352671d345e2ee3d0126a2",
)


class Ecapa(VectorEmbedder):
    def __init__(self, name: str, network: EcapaTdnn, hardware: Hardware) -> None:
        self.name = name
        self.hardware = hardware
        self.batch_size = hardware.batch_size(16)
        self.features = SpeechBrainFilterbanks().to(hardware.device)
        self.network = network.to(hardware.device)
        self.running: nn.Module = self.network  # or a copy of it in int8
        self._in_parts = InParts()

    @classmethod
    def read(cls, weights: str, hardware: Hardware) -> "Ecapa":
        state, details = read_weights(weights, "ecapa")
        return cls(details["name"], EcapaTdnn.of(state), hardware).checked()

    @torch.no_grad()
    def checked(self) -> Self:
        """Keep to float32 unless less gives the same vectors, with these weights and here."""
        fast, plain = self.hardware, Hardware(self.hardware.device)
        if fast != plain:
            probe = torch.from_numpy(read_audio(PROBE)).view(3, -1)
            exact, rough = (self.in_precision(each)(probe) for each in (plain, fast))
            if not torch.cosine_similarity(exact, rough).min() > _SAME_VECTOR:
                self.in_precision(plain)
        return self

    def in_precision(self, hardware: Hardware) -> Self:
        self.hardware = hardware
        self.running = in_int8(self.network) if hardware.int8 else self.network
        return self

    def pack(self) -> bytes:
        return pack_weights("ecapa", self.network.state_dict(), name=self.name)

    def name_after_weights(self) -> None:
        """Once trained it is another embedder, whose vectors do not mix with earlier ones."""
        self.name = f"trained:{hashlib.sha256(self.pack()).hexdigest()[:16]}"

    def __call__(self, waveforms: Tensor) -> Tensor:
        return self._in_parts(self._embed, waveforms)

    def _embed(self, waveforms: Tensor) -> Tensor:
        features = self.features(waveforms.to(self.hardware.device))
        with self.hardware.repeatable(), self.hardware.autocast():
            return self.running(features).float()


def compact(hardware: Hardware, weights: str | None = None) -> Ecapa:
    if weights:
        return Ecapa.read(weights, hardware)
    return Ecapa("compact", from_speechbrain(load_file(COMPACT_ECAPA)), hardware).checked()


def voxceleb(hardware: Hardware, weights: str | None = None) -> Ecapa:
    if weights:
        return Ecapa.read(weights, hardware)
    state = torch.load(VOXCELEB_ECAPA.fetch(), map_location="cpu", weights_only=True)
    return Ecapa("ecapa", from_speechbrain(state), hardware).checked()


def best_available() -> str:
    """The embedder that takes the place of `auto`."""
    try:
        VOXCELEB_ECAPA.fetch()
    except ModelError as error:
        logger.warning("using the bundled embedding=compact: %s", error)
        return "compact"
    return "ecapa"


def trainable(embedder: Embedder) -> Ecapa:
    if not isinstance(embedder, Ecapa):
        raise SettingError("only embedding=compact and ecapa can be trained; choose one of them")
    return embedder.in_precision(replace(embedder.hardware, int8=False))
