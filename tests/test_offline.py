"""What is asked of the hub, which here is a local server, and that it is asked only once."""

import hashlib
import socket
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest
from huggingface_hub import constants
from material import A, encode, speech

from diarize import hub
from diarize.errors import ModelError
from diarize.outputs import SUFFIXES
from diarize.segmentation.pyannet import SEGMENTATION_3

SMALL = hub.HubFile("some/model", "weights", "1" * 40, hashlib.sha256(b"weights").hexdigest())


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it sends a client on to a store for the content."""

    def do_HEAD(self):
        server, is_store = self.server, self.path == "/store"
        server.requests.append((self.path, str(self.headers).lower()))
        self.send_response(200 if is_store else server.status)
        self.send_header("Content-Length", len(server.content) if is_store else 0)
        self.send_header("Location", server.store)
        self.send_header("X-Repo-Commit", server.revision)
        self.send_header("X-Linked-Etag", hashlib.sha256(server.content).hexdigest())
        self.send_header("X-Linked-Size", len(server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content if self.path == "/store" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def segmentation():
    return SEGMENTATION_3.fetch().read_bytes()


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.status = [], 302
        server.content, server.revision = b"weights", SMALL.revision
        server.store = f"http://localhost:{server.server_port}/store"
        endpoint = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": False,
            "HF_HUB_DISABLE_XET": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_download_fetches_what_a_run_needs_and_the_run_tries_no_connection(
    segmentation, server, command, monkeypatch
):
    settings, attempts = ("embedding=compact", "segmentation=pyannote"), []
    server.content, server.revision = segmentation, SEGMENTATION_3.revision
    assert "ready to run offline" in command("download", *settings).out
    assert server.requests

    monkeypatch.setattr(socket, "getaddrinfo", lambda *asked, **_: attempts.append(asked))
    monkeypatch.setattr(socket.socket, "connect", lambda *asked: attempts.append(asked))
    recording = encode(Path("a.wav"), speech(A, 2))
    run = command("run", recording, *settings, "--format", ",".join(SUFFIXES))
    assert (run.status, attempts) == (0, [])
    assert len(list(Path("diarize-out").glob("a.*"))) == len(SUFFIXES)


def test_a_download_tells_nothing_of_the_user(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    assert SMALL.fetch().read_bytes() == b"weights"
    paths, headers = zip(*server.requests, strict=True)
    assert set(paths) == {f"/some/model/resolve/{SMALL.revision}/weights", "/store"}
    assert not [word for word in ("secret", "torch", "xet") if word in "".join(headers)]
    assert not constants.HF_HUB_DISABLE_TELEMETRY  # the program's own downloads are as they were


def test_a_damaged_file_is_refused_and_fetched_again_once_deleted(server):
    with pytest.raises(ModelError, match="is damaged; delete it") as refusal:
        replace(SMALL, sha256="0").fetch()
    Path(str(refusal.value).split(" is damaged")[0]).unlink()
    assert SMALL.fetch().read_bytes() == b"weights"


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_refusal_is_named_and_not_tried_again(server, status):
    server.status = status
    with pytest.raises(ModelError, match=f"{constants.ENDPOINT} answers with status {status}"):
        SMALL.fetch()
    assert len(server.requests) == 1


def test_offline_mode_is_kept_and_named(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE is set"):
        SMALL.fetch()
    assert not server.requests


def test_an_unusable_cache_is_not_blamed_on_the_network(server):
    Path(constants.HF_HUB_CACHE).touch()
    with pytest.raises(ModelError, match="hub: Not a directory; set HF_HOME"):
        SMALL.fetch()


def test_a_blocked_store_fails_before_the_download(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server.store = f"http://localhost:{deaf.getsockname()[1]}/store"
        with pytest.raises(ModelError, match=r"failed \(ConnectError\); run `diarize download`"):
            SMALL.fetch()
    assert len(server.requests) == 1


def test_a_lookup_that_hangs_is_not_waited_for(server, monkeypatch):
    given_up = Event()

    def look_up(*_, **__):
        given_up.wait(10)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(hub, "_PATIENCE", 0.1)
    with pytest.raises(ModelError, match="TimeoutError"):
        SMALL.fetch()
    given_up.set()
