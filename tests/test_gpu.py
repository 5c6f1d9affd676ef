"""No tensor is on the wrong device. CUDA's own kernels are tested only where there is a GPU."""

import pytest
import torch
from material import A, B, C, dialogue, scene
from pretend_gpu import GPU, PretendGpu

from diarize import Diarizer, building
from diarize.audio import SAMPLE_RATE
from diarize.errors import SettingError
from diarize.hardware import Hardware, choose_hardware
from diarize.scoring import score
from diarize.training.data import write_labelled
from diarize.training.trainers import train

COMPACT = "embedding=compact"
ONE_STEP = ("training.loop.steps=1", "training.loop.validations=1")
ONE_LESSON = (*ONE_STEP, "training.lessons.recordings=1")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(building, "choose_hardware", lambda *_: Hardware(GPU))
    with PretendGpu() as gpu:
        yield gpu


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for number, (one, other) in enumerate([(A, B), (B, C), (C, A)]):
        write_labelled(folder, f"talk{number}", *scene((one, 0, 3), (other, 3.5, 6.5)))
    return folder


def test_the_pretence_refuses_what_cuda_refuses(gpu):
    there, here = torch.arange(3, device=GPU), torch.arange(3)
    assert (there[here] * here[1]).device == GPU
    for fault in (lambda: there + here, lambda: here[there], there[1:].numpy):
        with pytest.raises((RuntimeError, TypeError), match=r"same device|numpy"):
            fault()


def test_a_gpu_finds_the_speakers(gpu):
    audio, reference = dialogue()
    assert score(reference, Diarizer(COMPACT)(audio, SAMPLE_RATE)).der < 10
    assert gpu.calls


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("sharc", ONE_LESSON),
        ("sharc", (*ONE_LESSON, "preset=paper", "training.width=16")),
        ("e2e", ONE_LESSON),
        ("embedder", (*ONE_STEP, "training.batch=2", "training.scratch=true", "training.width=8")),
    ],
)
def test_each_network_takes_a_training_step(gpu, labelled, tmp_path, kind, settings):
    train(kind, labelled, tmp_path, COMPACT, *settings)
    assert gpu.calls
    assert (tmp_path / "model.yaml").exists()


def test_a_broken_gpu_gets_one_line_and_is_not_touched_for_the_cpu(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    for name, answer in {"is_available": True, "device_count": 1, "current_device": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(SettingError, match=r"cuda:0 .*available\); use --device cpu$"):
        choose_hardware("auto", "auto")
    monkeypatch.setattr(torch.cuda, "current_device", fail)
    assert choose_hardware("CPU", "auto").device.type == "cpu"
