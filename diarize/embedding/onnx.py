"""Vectors from a user's WeSpeaker or 3D-Speaker model, exported to ONNX."""

import hashlib
import os
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor

from diarize.acoustics.filterbanks import kaldi_filterbanks
from diarize.audio import SAMPLE_RATE
from diarize.embedding.vectors import VectorEmbedder
from diarize.errors import ModelError, require
from diarize.hardware import Hardware


class OnnxEmbedder(VectorEmbedder):
    def __init__(self, hardware: Hardware, path: str | None) -> None:
        require(path is not None, "embedding=onnx needs a model; give embedding.path=FILE")
        onnxruntime = quiet_runtime()
        model = Path(str(path)).expanduser()
        if not model.is_file():
            raise ModelError(f"{model}: no such file; check embedding.path")
        self.hardware = Hardware(torch.device("cpu"))  # where ONNX Runtime takes its input
        self.batch_size = hardware.batch_size(8)

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors are raised as well as logged
        options.intra_op_num_threads = torch.get_num_threads()
        # Its idle threads would otherwise take the cores from torch's.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers: list[str | tuple[str, dict[str, int]]] = ["CPUExecutionProvider"]
        cuda = "CUDAExecutionProvider"
        if hardware.device.type == "cuda" and cuda in onnxruntime.get_available_providers():
            providers.insert(0, (cuda, {"device_id": hardware.device.index}))
        try:
            self.content = _with_its_weights(model)
            self.session = onnxruntime.InferenceSession(self.content, options, providers)
            fits = all(
                self(torch.ones(size, size * SAMPLE_RATE)).shape[:-1] == (size,) for size in (1, 2)
            )
        except Exception:  # ONNX Runtime's errors share no narrower base class
            fits = False
        if not fits:
            raise ModelError(
                f"{model} is not an ONNX model from (batch, frames, 80) to (batch, dimension); "
                "export it with the batch and frames dynamic, and keep any .data file beside it"
            )
        self.name = f"onnx:{hashlib.sha256(self.content).hexdigest()[:16]}"

    def pack(self) -> bytes:
        return self.content

    def __call__(self, waveforms: Tensor) -> Tensor:
        name = self.session.get_inputs()[0].name
        # WeSpeaker's exporter names the input "feats", and its front end differs from 3D-Speaker's.
        gain, window = (32768, "hamming") if name == "feats" else (1, "povey")
        features = kaldi_filterbanks(gain * waveforms, window)
        return torch.from_numpy(self.session.run(None, {name: features.numpy()})[0]).float()


def quiet_runtime() -> ModuleType:
    """ONNX Runtime without its telemetry, which by default sends events to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise ModelError("embedding=onnx needs ONNX Runtime: pip install onnxruntime") from None
    onnxruntime.disable_telemetry_events()  # in case the user's program has started it already
    return onnxruntime


def _with_its_weights(model: Path) -> bytes:
    """Torch's exporter puts them in a second file, but a name and a model folder need them all."""
    import onnx

    content = model.read_bytes()
    if any(each.external_data for each in onnx.load_from_string(content).graph.initializer):
        return onnx.load(model).SerializeToString()
    return content
