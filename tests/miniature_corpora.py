"""AMI and VoxConverse in their real layouts but seconds long, and a server for them."""

import hashlib
import threading
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from diarize.audio import SAMPLE_RATE, Audio, read_audio
from diarize.formats.rttm import format_rttm, read_rttm
from diarize.result import Diarization, Turn
from recipes.ami import corpus as ami
from recipes.corpus import Counts
from recipes.voxconverse import corpus as voxconverse

DEMO = Path(__file__).parents[1] / "demo"
SECONDS = 10

# For each recording, the second of the demo at which it starts.
MEETINGS = {
    "train": {"ES2010d": 0, "IS1003b": 10, "TS3007c": 19},
    "dev": {"IS1008a": 36},
    "test": {"ES2004a": 50},
}
VIDEOS = {"dev": {"abjxc": 36, "afjiv": 1, "ahnss": 10}, "test": {"aepyx": 50}}


@dataclass
class Server:
    url: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    drops: dict[str, int] = field(default_factory=dict)  # how often to hang up halfway
    refusals: dict[str, list[int]] = field(default_factory=dict)  # statuses to give first
    ranges: bool = True
    requests: list[tuple[str, int]] = field(default_factory=list)  # path and first byte wanted

    def answer(self, request: BaseHTTPRequestHandler) -> None:
        path = request.path.lstrip("/")
        first = int(request.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.requests.append((path, first))
        if self.refusals.get(path):
            return request.send_error(self.refusals[path].pop())
        if path not in self.files:
            return request.send_error(404)
        content, first = self.files[path], first if self.ranges else 0
        if first >= len(content):
            return request.send_error(416)
        request.send_response(206 if first else 200)
        if first:
            request.send_header("Content-Range", f"bytes {first}-{len(content) - 1}/{len(content)}")
        request.send_header("Content-Length", str(len(content) - first))
        request.end_headers()
        body = content[first:]
        if self.drops.get(path):
            self.drops[path] -= 1
            body = body[: len(body) // 2]
        request.wfile.write(body)
        return None

    def copy(self, prefix: str, folder: Path) -> Path:
        """Put on disk what is served under `prefix`."""
        for path, content in self.files.items():
            if path.startswith(f"{prefix}/"):
                file = folder / path.removeprefix(f"{prefix}/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        return folder


@contextmanager
def serving() -> Iterator[Server]:
    server = Server()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            server.answer(self)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        server.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            http.shutdown()


def publish_ami(server: Server) -> ami.Release:
    """With the oddities of the real corpus, under the names that have them there."""
    files, counts = server.files, {}
    for split, meetings in MEETINGS.items():
        files[f"setup/lists/{split}.meetings.txt"] = "\n".join([*meetings, ""]).encode()
        references = []
        for name, start in meetings.items():
            reference = _reference(start, SECONDS + (3 if name == "TS3007c" else 0))
            references.append(reference)
            files[f"setup/only_words/rttms/{split}/{name}.rttm"] = _rttm(reference, name)
            files[f"setup/uems/{split}/{name}.uem"] = f"{name} 1 0.000 {SECONDS}.000\n".encode()
            headset = wav(start, channels=2 if name == "ES2010d" else 1)
            trailer = bytes(1400 if name == "IS1008a" else 0)
            files[f"amicorpus/{name}/audio/{name}.Mix-Headset.wav"] = headset + trailer
            if name != "IS1003b":
                files[f"amicorpus/{name}/audio/{name}.Array1-01.wav"] = wav(start, gain=0.3)
                files[f"amicorpus/beamformed/{name}/{name}_MDM8.wav"] = wav(start, gain=0.5)
        counts[split] = Counts.of(references)
    return ami.Release(f"{server.url}/amicorpus", f"{server.url}/setup", counts)


def publish_voxconverse(server: Server) -> voxconverse.Release:
    top = f"voxconverse-{voxconverse.COMMIT}"
    labels, md5s, counts = {f"{top}/README.md": b"VoxConverse"}, {}, {}
    for split, folder in {"dev": "audio", "test": "voxconverse_test_wav"}.items():
        references = {name: _reference(start, SECONDS) for name, start in VIDEOS[split].items()}
        labels |= {f"{top}/{split}/{n}.rttm": _rttm(each, n) for n, each in references.items()}
        archive = _zip(
            {f"{folder}/{name}.wav": wav(start) for name, start in VIDEOS[split].items()}
            | {f"__MACOSX/{folder}/._{name}.wav": b"not audio" for name in VIDEOS[split]}
        )
        for host in ("oxford", "kaist"):
            server.files[f"{host}/voxconverse_{split}_wav.zip"] = archive
        md5s[split], counts[split] = (
            hashlib.md5(archive).hexdigest(),
            Counts.of(references.values()),
        )
    server.files["archive.zip"] = _zip(labels)
    hosts = (f"{server.url}/kaist", f"{server.url}/oxford")
    return voxconverse.Release(hosts, f"{server.url}/archive.zip", md5s, counts)


def wav(start: int, seconds: float = SECONDS, gain: float = 0.9, channels: int = 1) -> bytes:
    audio = _conversation()[start * SAMPLE_RATE :][: round(seconds * SAMPLE_RATE)]
    content = BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((channels, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.repeat(audio * gain * 32767, channels).astype("<i2").tobytes())
    return content.getvalue()


@cache
def _conversation() -> Audio:
    return read_audio(DEMO / "conversation.opus").clip(-1, 1)


def _reference(start: int, seconds: int) -> Diarization:
    turns = read_rttm(DEMO / "conversation.rttm")["conversation"].turns
    moved = (Turn(max(t.start - start, 0), min(t.end - start, seconds), t.speaker) for t in turns)
    return Diarization(tuple(turn for turn in moved if turn.duration > 0))


def _rttm(reference: Diarization, name: str) -> bytes:
    """Out of order, as most of VoxConverse's are."""
    return "".join(reversed(format_rttm(reference, name).splitlines(keepends=True))).encode()


def _zip(members: dict[str, bytes]) -> bytes:
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()
