import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import pytest
from material import A, encode, speech

from diarize.audio import SAMPLE_RATE, convert, convert_audio, read_audio, write_flac
from diarize.errors import AudioError


def tone(rate=SAMPLE_RATE, hertz=440, seconds=1):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate)).astype(np.float32)


def assert_is_tone(audio, gain=1.0, tolerance=0.02):
    middle = slice(2000, 14000)
    assert len(audio) == pytest.approx(SAMPLE_RATE, abs=1100)
    assert np.abs(audio[middle] - gain * tone()[middle]).mean() < tolerance


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 22050),
        ("a.wav", "pcm_mulaw", 8000),
        ("a.wav", "pcm_u8", 11025),
        ("a.wav", "pcm_s24le", 96000),
        ("a.wav", "pcm_f32le", 48000),
        ("a.aiff", "pcm_s16be", 44100),
        ("a.flac", "flac", 44100),
        ("a.mp3", "libmp3lame", 44100),
        ("a.m4a", "aac", 44100),
        ("a.ogg", "libopus", 48000),
        ("a.webm", "libopus", 48000),
        ("what:now é.wav", "pcm_s16le", 16000),
    ],
)
def test_every_format_gives_the_same_samples_at_the_same_times(tmp_path, name, codec, rate):
    assert_is_tone(read_audio(encode(tmp_path / name, tone(), codec, rate)))


@pytest.mark.parametrize("count", [2, 3, 6, 8, 16])
def test_channels_are_averaged_or_chosen(tmp_path, count):
    for loud in (0, count // 2, count - 1):
        channels = np.zeros((count, SAMPLE_RATE))
        channels[loud] = tone()
        path = encode(tmp_path / "a.wav", channels, rate=48000)
        assert_is_tone(read_audio(path), 1 / count, tolerance=1e-3)
        assert_is_tone(read_audio(path, channel=loud + 1))
    with pytest.raises(
        AudioError, match=f"a.wav: there is no channel 0; choose one from 1 to {count}"
    ):
        read_audio(path, channel=0)


def test_sound_that_starts_late_in_a_video_keeps_the_time_of_the_picture(tmp_path):
    path = encode(
        tmp_path / "a.mkv", np.tile(tone(), (6, 1)), "ac3", 48000, "5.1", video=True, delay=1.5
    )
    assert np.flatnonzero(abs(read_audio(path)) > 0.1)[0] / SAMPLE_RATE == pytest.approx(
        1.5, abs=0.03
    )


@pytest.mark.parametrize("stated", [0, 2 * SAMPLE_RATE - 1400, 10**8, 2**32 - 1])
def test_a_wrong_length_in_a_header_is_ordinary(tmp_path, stated):
    content = bytearray(encode(tmp_path / "a.wav", tone()).read_bytes())
    place = content.index(b"data") + 4
    content[place : place + 4] = stated.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    assert_is_tone(read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_mulaw", "pcm_f32le"])
def test_sound_past_the_stated_length_is_heard_but_tags_are_not(tmp_path, codec):
    path = encode(tmp_path / "a.wav", speech(A, 3), codec)
    whole, content = read_audio(path), path.read_bytes()
    size = content.index(b"data") + 4
    picture = bytes(range(256)) * 200
    for changed in (
        content[:size] + (1000).to_bytes(4, "little") + content[size + 4 :],
        content + b"id3 " + len(picture).to_bytes(4, "little") + picture,
        content + b"ID3\3" + picture,
    ):
        path.write_bytes(changed)
        np.testing.assert_array_equal(read_audio(path), whole)


def test_an_unknown_codec_is_named_as_the_cause(tmp_path):
    content = (path := encode(tmp_path / "a.wav", speech(A, 1))).read_bytes()
    tag = content.index(b"fmt ") + 8
    path.write_bytes(content[:tag] + b"ww" + content[tag + 2 :])
    with pytest.raises(AudioError, match=r"a.wav: .*codec"):
        read_audio(path)


def test_tags_in_any_encoding_are_ignored(tmp_path):
    content = encode(tmp_path / "a.wav", tone()).read_bytes()
    (tmp_path / "a.wav").write_bytes(content.replace(b"Lavf", "Réun".encode("latin-1"), 1))
    assert_is_tone(read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize(
    "between", [b"", bytes(4000), b"LYRICSBEGIN" + b"la " * 300, b"TAG" + b" " * 125]
)
def test_joined_and_padded_mp3_files(tmp_path, between):
    part = encode(tmp_path / "a.mp3", tone(seconds=3), "libmp3lame", 44100).read_bytes() + between
    (tmp_path / "a.mp3").write_bytes(2 * part)
    assert len(read_audio(tmp_path / "a.mp3")) / SAMPLE_RATE == pytest.approx(6, abs=0.2)


def test_a_dropout_is_silence_so_that_later_times_hold(tmp_path):
    whole = encode(tmp_path / "whole.webm", tone(seconds=6), "libopus", 48000)
    with av.open(whole) as source, av.open(tmp_path / "a.webm", "w") as target:
        stream = target.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size and not 2 <= packet.pts * packet.time_base < 4:
                packet.stream = stream
                target.mux(packet)
    heard = abs(read_audio(tmp_path / "a.webm")) > 0.1
    assert [heard[round(t * SAMPLE_RATE) :][:400].any() for t in (1.9, 2.1, 3.9, 4.1, 5.9)] == [
        1,
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("suffix", ["aac", "ts"])
@pytest.mark.parametrize(
    "shapes",
    [[(44100, 1), (22050, 1)], [(22050, 1), (48000, 1), (22050, 2)], [(44100, 1), (44100, 2)]],
)
def test_a_file_may_change_its_rate_and_channels_midway(tmp_path, suffix, shapes):
    path = tmp_path / f"a.{suffix}"
    parts = [encode(path, [tone()] * count, "aac", rate).read_bytes() for rate, count in shapes]
    path.write_bytes(b"".join(parts))
    assert len(read_audio(path)) / SAMPLE_RATE == pytest.approx(len(shapes), rel=0.1)


@pytest.mark.parametrize(
    ("header", "sound", "noise"),
    [(b"#!AMR\n", b"\x3c" + bytes(31), b"\x44"), (b"#!AMR-WB\n", b"\x44" + bytes(60), b"\x4c")],
    ids=["narrow band", "wide band"],
)
def test_the_pauses_of_a_call_are_silence(tmp_path, header, sound, noise):
    pause = noise + bytes(5) + 9 * b"\x7c"  # ten frames of 20 ms, as RFC 4867 stores them
    (tmp_path / "a.amr").write_bytes(header + 50 * sound + 5 * pause + 50 * sound)
    first, second, third = read_audio(tmp_path / "a.amr").reshape(3, SAMPLE_RATE)
    assert (first.any(), second.any(), third.any()) == (True, False, True)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.aac", "aac")])
@pytest.mark.parametrize("torn", [1, 20])
def test_a_capture_may_stop_in_mid_packet(tmp_path, name, codec, torn):
    path = encode(tmp_path / name, tone(seconds=2), codec)
    with av.open(path) as container:
        end = next(each.pos for each in container.demux() if each.pts * each.time_base >= 1)
    path.write_bytes(path.read_bytes()[: end + torn])
    assert len(read_audio(path)) / SAMPLE_RATE == pytest.approx(1, abs=0.1)


def test_an_incomplete_copy_of_a_flac_file_fails(tmp_path):
    content = (path := encode(tmp_path / "a.flac", speech(A, 3), "flac")).read_bytes()
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(AudioError, match="plays to the end"):
        read_audio(path)


def test_a_pipe_is_heard_whole(tmp_path):
    path = encode(tmp_path / "a.wav", speech(A, 5))
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as writer:
        writer.submit(pipe.write_bytes, path.read_bytes())
        np.testing.assert_array_equal(read_audio(pipe), read_audio(path))


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:0\n#EXTINF:0.1,\n{}\n",
        "ffconcat version 1.0\nfile {}\n",
    ],
    ids=["finished", "live", "list"],
)
def test_a_playlist_is_refused_and_leads_nowhere(tmp_path, playlist):
    path = tmp_path / ("a.m3u8" if "M3U" in playlist else "a.wav")
    path.write_text(playlist.format(encode(tmp_path / "a.ts", tone(), "aac").name))
    with pytest.raises(AudioError, match="it is a playlist"):
        read_audio(path)
    # This server never answers, so a reader that asked it would not return.
    with ThreadPoolExecutor() as reader, socket.create_server(("127.0.0.1", 0)) as server:
        path.write_text(playlist.format(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"))
        assert isinstance(reader.submit(read_audio, path).exception(5), AudioError)


def test_a_name_is_never_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pipe:0.wav", "concat:a|b.wav", "take%03d.wav"):
        encode(tmp_path / name, tone())
        assert_is_tone(read_audio(Path(name)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "is empty"), (b"Dear diary,\n" * 50, "cannot be decoded")],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"a.wav: .*{cause}"):
        read_audio(tmp_path / "a.wav")


def test_damage_in_the_middle_fails_the_file(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 5 * SAMPLE_RATE)
    content = bytearray(encode(tmp_path / "a.m4a", noise, "aac").read_bytes())
    content[8000:12000] = b"\xff" * 4000
    (tmp_path / "a.m4a").write_bytes(content)
    with pytest.raises(AudioError, match="cannot be decoded"):
        read_audio(tmp_path / "a.m4a")


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x,
        lambda x: x.tolist(),
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], 1).astype(np.float64),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 128 + 128).astype(np.uint8),
    ],
)
def test_arrays_of_any_shape_and_type(arrange):
    assert_is_tone(convert_audio(arrange(tone(44100)), 44100))


def test_resampling_does_not_alias():
    assert abs(convert_audio(tone(48000, hertz=12000), 48000)[100:-100]).max() < 1e-3


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([], 16000, "no samples"),
        ([0.0, np.nan], 16000, "NaN"),
        ([0.0], 16, "hertz"),
        (["a"], 16000, "numbers"),
    ],
)
def test_a_bad_array_is_refused(samples, rate, cause):
    with pytest.raises(AudioError, match=cause):
        convert_audio(samples, rate)


def test_flac_round_trip(tmp_path):
    write_flac(tmp_path / "a.flac", tone(seconds=5))
    np.testing.assert_allclose(read_audio(tmp_path / "a.flac"), tone(seconds=5), atol=1e-4)


def test_an_array_is_converted_only_as_far_as_it_is_heard():
    samples = np.stack([tone(44100, seconds=10)] * 2)
    samples[0, -1] = np.nan
    blocks = convert(samples, 44100, size=SAMPLE_RATE)
    assert_is_tone(next(blocks))
    with pytest.raises(AudioError, match="NaN"):
        list(blocks)
