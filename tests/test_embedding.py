import hashlib
import platform
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from material import A, B, conversation, dialogue, speech
from safetensors.torch import load_file
from speechbrain.lobes.features import Fbank
from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
from speechbrain.processing.features import InputNormalization
from torchaudio.compliance.kaldi import fbank

from diarize import Diarizer, hub
from diarize.acoustics.filterbanks import SpeechBrainFilterbanks
from diarize.embedding import ecapa
from diarize.embedding.ecapa_tdnn import from_speechbrain, to_speechbrain
from diarize.embedding.onnx import OnnxEmbedder, quiet_runtime
from diarize.errors import ModelError
from diarize.hardware import choose_hardware
from diarize.weights import COMPACT_ECAPA

CPU = choose_hardware("cpu", "float32")


@pytest.fixture(scope="module")
def waveforms():
    return torch.tensor(np.stack([speech(A, 1.5), speech(B, 1.5), np.pad(speech(B, 1), (0, 8000))]))


def speechbrain_features(waveforms):
    normalise = InputNormalization(norm_type="sentence", std_norm=False).eval()
    return normalise(Fbank(n_mels=80)(waveforms), torch.ones(len(waveforms)))


def test_features_agree_with_speechbrain(waveforms):
    torch.testing.assert_close(
        SpeechBrainFilterbanks()(waveforms), speechbrain_features(waveforms), atol=2e-3, rtol=0
    )


@torch.no_grad()
def test_compact_agrees_with_speechbrain(waveforms):
    theirs = ECAPA_TDNN(80, channels=[256, 256, 256, 256, 768]).eval()
    theirs.load_state_dict(load_file(COMPACT_ECAPA))
    expected = theirs(speechbrain_features(waveforms))[:, 0]
    torch.testing.assert_close(ecapa.compact(CPU)(waveforms), expected, atol=2e-3, rtol=0)
    fast = ecapa.compact(choose_hardware("auto", "auto"))(waveforms).cpu()
    assert torch.cosine_similarity(fast, expected).min() > 0.999


def test_weights_go_back_to_speechbrains_layout():
    theirs = load_file(COMPACT_ECAPA)
    torch.testing.assert_close(
        to_speechbrain(from_speechbrain(theirs), theirs), theirs, check_dtype=False
    )


@torch.no_grad()
def test_a_checkpoint_in_the_hubs_layout_agrees_with_speechbrain(waveforms, tmp_path, monkeypatch):
    torch.manual_seed(0)
    theirs = ECAPA_TDNN(80, channels=[1024, 1024, 1024, 1024, 3072])
    theirs(speechbrain_features(waveforms))  # so that its batch norms hold statistics
    path = tmp_path / "embedding_model.ckpt"
    torch.save(theirs.eval().state_dict(), path)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: str(path))
    with pytest.raises(ModelError, match="damaged"):
        ecapa.voxceleb(CPU)

    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(ecapa, "VOXCELEB_ECAPA", replace(ecapa.VOXCELEB_ECAPA, sha256=digest))
    assert ecapa.best_available() == "ecapa"
    ours = ecapa.voxceleb(CPU)
    torch.testing.assert_close(
        ours(waveforms), theirs(speechbrain_features(waveforms))[:, 0], atol=1e-3, rtol=0
    )


on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="int8 needs x86")


@pytest.mark.parametrize("precision", ["bfloat16", pytest.param("int8", marks=on_x86)])
@torch.no_grad()
def test_reduced_precision_is_kept_only_for_weights_that_bear_it(precision):
    embedder = ecapa.compact(fast := replace(CPU, **{precision: True}))
    assert embedder.hardware == fast
    # A large offset that is taken away again is harmless in float32, and swamps the others.
    network, noise = embedder.network, torch.arange(8000.0).sin().view(1, 100, 80)
    network.blocks[2].tdnn1.norm.bias[0] += 3000
    reader = network.blocks[2].tdnn2.conv
    reader.bias -= 3000 * reader.weight[:, 0]
    assert torch.cosine_similarity(network(noise), ecapa.compact(CPU).network(noise)) > 0.9999
    assert embedder.checked().hardware == CPU


@on_x86
@torch.no_grad()
def test_int8_gives_the_same_vectors_in_any_batch_and_is_not_trained(waveforms):
    embedder, exact = ecapa.compact(choose_hardware("cpu", "int8")), ecapa.compact(CPU)(waveforms)
    rough = embedder(waveforms)
    assert not torch.allclose(rough, exact)
    assert torch.cosine_similarity(rough, exact).min() > 0.999
    assert torch.cosine_similarity(rough[:1], embedder(waveforms[:1])) > 0.9999
    torch.testing.assert_close(ecapa.trainable(embedder)(waveforms), exact)


@pytest.mark.usefixtures("no_hub_ecapa")
def test_only_auto_falls_back(caplog):
    assert Diarizer().pipeline.models["embedding"] == "compact"
    assert [record.getMessage().split(":")[0] for record in caplog.records] == [
        "using the bundled embedding=compact"
    ]
    with pytest.raises(ModelError, match=r"cannot fetch embedding_model.ckpt .*diarize download"):
        Diarizer("embedding=ecapa")


@pytest.mark.parametrize("batch_size", [1, 100])
def test_the_batch_size_changes_neither_vectors_nor_turns(diarizer, monkeypatch, batch_size):
    audio = conversation()[0][: 30 * 16000]
    usual = diarizer.pipeline.listen([audio])[0]
    monkeypatch.setattr(diarizer.pipeline.embedding, "batch_size", batch_size)
    other = diarizer.pipeline.listen([audio])[0]
    assert (usual.vectors * other.vectors).sum(1).min() > 0.9999
    assert diarizer.pipeline.attribute(usual) == diarizer.pipeline.attribute(other)


def write_onnx(path, input_name="feature", frames="frames"):
    """A model that gives the largest value of each band."""
    tensor = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("ReduceMax", [input_name], ["vector"], axes=[1], keepdims=0)],
        "peaks",
        [tensor(input_name, onnx.TensorProto.FLOAT, ["batch", frames, 80])],
        [tensor("vector", onnx.TensorProto.FLOAT, ["batch", 80])],
    )
    onnx.save(
        onnx.helper.make_model(
            graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
        ),
        path,
    )
    return path


@pytest.mark.parametrize(
    ("input_name", "gain", "window"), [("feature", 1, "povey"), ("feats", 32768, "hamming")]
)
def test_an_onnx_model_gets_the_features_of_its_toolkit(
    tmp_path, waveforms, input_name, gain, window
):
    embedder = OnnxEmbedder(CPU, write_onnx(tmp_path / "m.onnx", input_name))
    for waveform, vector in zip(waveforms, embedder(waveforms), strict=True):
        features = fbank(
            gain * waveform[None], num_mel_bins=80, window_type=window, subtract_mean=True
        )
        torch.testing.assert_close(vector, features.amax(0), atol=1e-3, rtol=0)


def test_an_onnx_model_at_any_path_runs_through_the_pipeline(tmp_path):
    path = write_onnx(tmp_path / "modèle [1] ${x}, b=c.onnx")
    result = Diarizer("embedding=onnx", f"embedding.path={path}")(dialogue()[0], 16000, speakers=2)
    assert len(result.speakers) == 2
    assert result.models["embedding"].startswith("onnx:")


def test_weights_in_a_second_file_are_part_of_an_onnx_model(tmp_path, waveforms):
    def embedder(gain):
        model = onnx.load(write_onnx(tmp_path / "m.onnx"))
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(80, gain, "f"), "gain"))
        model.graph.node[0].output[0] = "peaks"
        model.graph.node.append(onnx.helper.make_node("Mul", ["peaks", "gain"], ["vector"]))
        (path := tmp_path / str(gain) / "m.onnx").parent.mkdir()
        onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
        return OnnxEmbedder(CPU, path)

    one, two = embedder(1), embedder(2)
    (tmp_path / "packed.onnx").write_bytes(two.pack())
    packed = OnnxEmbedder(CPU, tmp_path / "packed.onnx")
    assert one.name != two.name == packed.name
    torch.testing.assert_close(packed(waveforms), 2 * one(waveforms))


def test_onnx_runtime_starts_without_telemetry(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text(
        "import os\n"
        "at_start = os.environ.get('ORT_DISABLE_TELEMETRY')\n"
        "def disable_telemetry_events(): pass\n"
    )
    monkeypatch.setitem(sys.modules, "onnxruntime", quiet_runtime())  # to be put back
    del sys.modules["onnxruntime"]
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert quiet_runtime().at_start == "1"


def test_an_unfit_onnx_model_is_refused_at_once(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    for path in (tmp_path / "text.onnx", write_onnx(tmp_path / "fixed.onnx", frames=98)):
        with pytest.raises(ModelError, match=f"{path.name} is not an ONNX model from"):
            OnnxEmbedder(CPU, path)
