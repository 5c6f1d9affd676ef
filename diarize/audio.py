"""Any recording to mono samples at 16 kHz."""

import os
import re
import struct
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from diarize.errors import AudioError
from diarize.files import write_atomically

SAMPLE_RATE = 16_000
BLOCK = 30 * 60 * SAMPLE_RATE  # samples that the pipeline holds at a time
LONGEST_HOURS = 30
_LONGEST = LONGEST_HOURS * 3600 * SAMPLE_RATE
_TOO_LONG = f"it lasts over {LONGEST_HOURS} hours; cut it into parts"
_PART = 1 << 16  # samples converted at a time
_SHORTEST_GAP = 0.1  # seconds; timestamps that are off by less are jitter
_LONGEST_GAP = 3600.0  # a larger jump is a new clock
_MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS", bytes(4))
_AMR_PAUSE = range(1, 7)  # bytes in a packet that stands for silence
_PLAYLISTS = ("concat", "dash", "hls")
_LARGE_FILE = 1 << 25  # bytes
_WAV_TAIL = 1 << 14  # bytes that a WAV file may have to spare

Audio = NDArray[np.float32]  # (samples,), mono, at SAMPLE_RATE


def read_audio(path: Path, channel: int | None = None) -> Audio:
    """Decode an audio or video file. Channels are averaged unless one is chosen; 1 is left."""
    (audio,) = decode(path, channel, _LONGEST)
    return audio


def decode(path: Path, channel: int | None = None, size: int = BLOCK) -> Iterator[Audio]:
    """What `read_audio` gives, in blocks of `size` samples."""
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise AudioError("the file is empty; copy or export it again")
        with _open(path) as container:
            if (container.duration or 0) > LONGEST_HOURS * 3600 * av.time_base:
                _refuse_if_too_long(path)
            start = (container.start_time or 0) / av.time_base
            yield from _in_blocks(_to_mono(_sound_track(container), channel, start), size)
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise AudioError(f"{path}: {error.strerror}; check the path") from None
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            f"{path}: cannot be decoded ({error.strerror}); "
            "check that it is a recording and that it plays to the end"
        ) from None


def convert_audio(samples: ArrayLike, sample_rate: int, channel: int | None = None) -> Audio:
    """Convert an array of any number type. Of two axes, the longer one is time."""
    (audio,) = convert(samples, sample_rate, channel, _LONGEST)
    return audio


def convert(
    samples: ArrayLike, sample_rate: int, channel: int | None = None, size: int = BLOCK
) -> Iterator[Audio]:
    """What `convert_audio` gives, in blocks of `size` samples."""
    given = np.atleast_2d(np.asarray(samples))
    if given.ndim > 2 or given.dtype.kind not in "fiu":
        raise AudioError(f"expected numbers on one or two axes, not {given.dtype} {given.shape}")
    if not 1000 <= sample_rate <= 768_000:
        raise AudioError(f"a sample rate of {sample_rate} is impossible; give it in hertz")
    if given.size == 0:
        raise AudioError("the array holds no samples")
    by_time = given if given.shape[0] > given.shape[1] else given.T
    if len(by_time) > LONGEST_HOURS * 3600 * sample_rate:
        raise AudioError(_TOO_LONG)
    parts = (_mix(_as_floats(part), channel) for part in _parts(by_time))
    return _in_blocks(_to_mono(_frames(parts, int(sample_rate)), None), size)


def write_flac(path: Path, audio: Audio) -> None:
    content = BytesIO()
    with av.open(content, "w", format="flac") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono")
        for frame in chain(_frames(_parts(audio), SAMPLE_RATE), [None]):
            container.mux(stream.encode(frame))
    write_atomically(path, content.getvalue())


def _open(path: Path) -> av.container.InputContainer:
    # Opening a playlist would otherwise reach the network, or wait for a broadcast to go on.
    options = {"protocol_whitelist": "file", "m3u8_hold_counters": "2"}
    if path.stat().st_size > _LARGE_FILE:
        options["max_size"] = "16384"  # of a WAV file's packets: faster to read, slower to probe
    if path.is_file() and _outruns_its_header(path):
        options["ignore_length"] = "1"  # not for every file, since tags would then be heard
    return av.open(path.absolute(), options=options, metadata_errors="replace")


def _sound_track(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    # Results are kept by a file's content, and a playlist's sound can change without it.
    if container.format.name in _PLAYLISTS:
        raise AudioError("it is a playlist; name its recordings, or join them into one")
    stream = container.streams.best("audio")
    if not isinstance(stream, av.AudioStream):
        raise AudioError("it has no audio track; check that it is a recording with sound")
    if stream.codec_context is None:
        raise AudioError("FFmpeg does not know its codec; export it as WAV or FLAC")
    packets = container.demux(stream)
    # FFmpeg would take for damage the tags in a joined MP3 file, and the pauses in a call.
    if stream.codec_context.name.startswith("mp3"):
        packets = (each for each in packets if not bytes(each).startswith(_MP3_TAGS))
    elif stream.codec_context.name.startswith("amr"):
        packets = (each for each in packets if each.size not in _AMR_PAUSE)
    for packet in packets:
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            # A capture may stop in mid-packet. FLAC and MP4 do so only if a copy is incomplete.
            is_last = not any(each.size for each in packets)
            if not is_last or container.format.name.startswith(("flac", "mov")):
                raise


def _outruns_its_header(path: Path) -> bool:
    """Whether a WAV file has more sound than it declares, as when its recorder lost power."""
    with path.open("rb") as file:
        if not re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
            return False
        name = b""
        while name != b"data" and len(header := file.read(8)) == 8:
            name, size = struct.unpack("<4sI", header)
            file.seek(size + size % 2, os.SEEK_CUR)
        left = path.stat().st_size - file.tell()
        if left <= _WAV_TAIL:
            return False
        name, size = struct.unpack("<4sI", file.read(8))
    return not (name.startswith(b"ID3") or (re.fullmatch(rb"[\w ]{4}", name) and size <= left))


def _refuse_if_too_long(path: Path) -> None:
    """A header may be wrong, so look whether there really is sound past the limit."""
    with _open(path) as container, suppress(av.FFmpegError):
        limit = (container.start_time or 0) + LONGEST_HOURS * 3600 * av.time_base
        container.seek(limit)
        for packet in container.demux(container.streams.best("audio")):
            if (packet.pts or 0) * (packet.time_base or 0) * av.time_base > limit:
                raise AudioError(_TOO_LONG)


def _parts(samples: np.ndarray) -> list[np.ndarray]:
    return np.split(samples, range(_PART, len(samples), _PART))


def _as_floats(samples: np.ndarray) -> NDArray[np.float32]:
    floats = samples.astype(np.float32, copy=False)
    if samples.dtype.kind == "f":
        return floats
    limits = np.iinfo(samples.dtype)
    half_range = (limits.max - limits.min + 1) / 2
    return (floats - (limits.min + half_range)) / half_range


def _frames(parts: Iterable[Audio], sample_rate: int) -> Iterator[av.AudioFrame]:
    for mono in parts:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono[None]), "flt", "mono")
        frame.sample_rate = sample_rate
        yield frame


def _with_gaps(
    frames: Iterable[av.AudioFrame], start: float
) -> Iterator[tuple[float, av.AudioFrame]]:
    """Each frame, with the seconds of silence that a player has put in before it."""
    due, silence, rates = start, 0.0, set()
    for frame in frames:
        rates.add(frame.sample_rate)
        # FFmpeg makes up the times of a bare stream from its first rate, even after a change.
        time = frame.time if len(rates) == 1 else None
        if time is not None and _SHORTEST_GAP < time - due < _LONGEST_GAP:
            due, silence = time, silence + time - due
        due += frame.samples / frame.sample_rate
        yield silence, frame


def _to_mono(
    frames: Iterable[av.AudioFrame], channel: int | None, start: float = 0
) -> Iterator[Audio]:
    filled = 0.0
    # Joined files and broadcasts change their format midway, and a resampler serves only one.
    for (silence, *_), alike in groupby(
        _with_gaps(frames, start),
        lambda each: (each[0], each[1].sample_rate, each[1].layout, each[1].format.name),
    ):
        yield np.zeros(round((silence - filled) * SAMPLE_RATE), np.float32)
        filled = silence
        resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=_PART)
        for frame in chain(_gathered(frame for _, frame in alike), [None]):
            for part in resampler.resample(frame):
                mono = _mix(np.asarray(part.to_ndarray(), "f").reshape(part.samples, -1), channel)
                if not np.isfinite(mono).all():
                    raise AudioError("some samples are NaN or infinite; export it again")
                yield mono


def _gathered(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """A codec's frames are so short that a call to resample each would cost more than its work."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # or the queue would refuse jitter
        queue.write(frame)
        if queue.samples >= _PART:
            yield from queue.read_many(_PART)
    yield from queue.read_many(_PART, partial=True)


def _in_blocks(parts: Iterable[Audio], size: int) -> Iterator[Audio]:
    # A buffer that grows in place takes half the memory of parts that are joined at the end.
    samples, length = array("f"), 0
    for part in parts:
        if (length := length + len(part)) > _LONGEST:
            raise AudioError(_TOO_LONG)
        samples.frombytes(part.view(np.uint8).data)
        while len(samples) > size:
            block, samples = np.frombuffer(samples, np.float32, size), samples[size:]
            yield block
    if not samples:
        raise AudioError("no sound can be decoded from it; check that it is a recording")
    yield np.frombuffer(samples, np.float32)


def _mix(samples: NDArray[np.float32], channel: int | None) -> Audio:
    """(samples, channels) to (samples,)."""
    count = samples.shape[1]
    if channel is not None and not 1 <= channel <= count:
        raise AudioError(f"there is no channel {channel}; choose one from 1 to {count}")
    if channel or count == 1:
        return np.ascontiguousarray(samples[:, (channel or 1) - 1])
    # A miswired cable inverts a channel, and a plain average would then be silent.
    products = samples.T @ samples
    norms = np.sqrt(products.diagonal())
    inverted = products[norms.argmax()] < -0.5 * norms.max() * norms
    return samples @ np.where(inverted ^ inverted[0], -1 / count, 1 / count).astype(np.float32)
