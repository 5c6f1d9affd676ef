"""`--cluster` on a real Ray, started on loopback as `docs/cluster.md` says."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from material import ROOT, A, B, encode, scene
from scipy.signal import butter, sosfilt

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the extra `ray` is not installed")

COMPACT = "embedding=compact"
DOMAINS = ("--model", ROOT / "tests/stored/model-v2", "--format", "rttm,json")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def token():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        yield


@pytest.fixture(scope="module")
def address(token):
    """A node of two workers, which has no models and does not look beyond this machine."""
    with TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:  # short, for sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        quiet = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
        bare = {"HOME": home, "HF_HOME": home, "HF_HUB_CACHE": home, "HF_HUB_OFFLINE": "1"}
        port, log = free_port(), Path(home, "log")
        options = f"--port={port} --temp-dir={home} --num-cpus=2 --num-gpus=0"
        options += " --object-store-memory=100000000"
        start = "start --head --block --disable-usage-stats --include-dashboard=false"
        with log.open("w") as output:
            node = subprocess.Popen(
                [
                    sys.executable,
                    "-u",
                    "-m",
                    "ray.scripts.scripts",
                    *start.split(),
                    *options.split(),
                ],
                env=os.environ | quiet | bare,
                stdout=output,
                stderr=output,
            )
        try:
            while "Ray runtime started" not in log.read_text():
                assert node.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            node.terminate()
            node.wait()


def results(folder):
    found = {file.name: file.read_text() for file in Path(folder).glob("*.rttm")}
    for file in Path(folder).glob("*.json"):
        result = json.loads(file.read_text())
        found[file.name] = result["models"], result["settings"] | {"device": None}
    return found


def test_a_killed_worker_and_an_unseen_file_lose_and_double_nothing(address, command, monkeypatch):
    from diarize.cluster import dispatch

    names = [f"r{number}" for number in range(6)]
    telephone = butter(6, (300, 3400), "bandpass", fs=16000, output="sos")
    for number, name in enumerate(names):
        audio = scene((A, 0.5, 5), (B, 6, 14), duration=15 + number / 10)[0]
        noisy = np.random.default_rng(number).normal(audio, 0.15 * audio.std())
        encode(Path(f"in/{name}.wav"), sosfilt(telephone, audio) if number % 2 else noisy)
    Path("in/text.wav").write_text("not sound")
    assign, given = dispatch._Crew.assign, []

    def assign_with_mishaps(crew, errand, source, options):
        name, worker = errand.recording.name, crew.idle[-1]
        given.append((name, isinstance(source, bytes)))
        if name in ("r1", "text") and not isinstance(source, bytes):
            source = replace(source, path=Path.cwd() / "not mounted")
        if name == "r2" and not errand.failures:
            victim = dispatch.ray.get(worker.__ray_call__.remote(lambda _: os.getpid()))
            os.kill(victim, signal.SIGSTOP)  # so that it cannot finish first
            assign(crew, errand, source, options)
            os.kill(victim, signal.SIGKILL)
        else:
            assign(crew, errand, source, options)

    monkeypatch.setattr(dispatch._Crew, "assign", assign_with_mishaps)
    run = command("run", "in", *DOMAINS, "--cluster", address)

    assert run.status == 1
    assert sorted(
        line.split(": ")[:2] for line in run.lines if line.startswith(("note", "error"))
    ) == [
        ["error", "in/text.wav"],
        ["note", "in/r2.wav"],
    ]
    assert (given.count(("r2", False)), given.count(("r1", True))) == (2, 1)
    assert sorted(line.split(":")[0] for line in run.out.splitlines() if "->" in line) == [
        f"in/{name}.wav" for name in names
    ]
    command("run", "in", *DOMAINS, "--device", "cpu", "--out", "here")
    assert results("diarize-out") == results("here")
    assert {results("here")[f"r{n}.json"][0]["domain"] for n in (0, 1)} == {"0", "1"}
    assert "6 from an earlier run" in command("run", "in", *DOMAINS, "--device", "cpu").out


def test_linking_takes_a_workers_voiceprints_as_its_own(address, command):
    encode(Path("a.wav"), scene((A, 0, 8))[0])
    encode(Path("b.wav"), scene((B, 0, 8), (A, 9, 17))[0])
    assert command("link", "a.wav", COMPACT, "--cluster", address).status == 0
    assert "2 speakers, 1 in more than one" in command("link", "b.wav").out


def test_another_version_of_ray_is_named(address, command, monkeypatch):
    from diarize.cluster.joining import ray

    monkeypatch.setattr(ray._private.utils, "compute_version_info", lambda: ("2.0.0", "3.9.1"))
    Path("a.wav").touch()
    (line,) = command("run", "a.wav", COMPACT, "--cluster", address).lines
    assert all(part in line for part in (ray.__version__, "2.0.0", "use the Python that runs Ray"))


@pytest.mark.parametrize(
    ("given", "message"), [("127.0.0.1:{}", "cannot join"), ("local", "HOST:PORT")]
)
def test_a_wrong_address_gets_one_line(command, given, message):
    Path("a.wav").touch()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = command("run", "a.wav", COMPACT, "--cluster", given.format(deaf.getsockname()[1]))
    assert (run.status, len(run.lines), message in run.lines[0]) == (1, 1, True)
