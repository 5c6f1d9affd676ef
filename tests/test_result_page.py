"""The page of a result, in Chromium, and the drawing for notebooks."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import HOSTILE, browser, show  # noqa: F401
from material import DEMO, A, encode, speech

from benchmarks.pages import long_meeting, spoken
from diarize import Diarization, Turn
from diarize.audio import SAMPLE_RATE, read_audio, write_flac
from diarize.formats.document import read_document
from diarize.formats.rttm import format_rttm, read_rttm
from diarize.report.page import result_page
from diarize.report.sound import BIT_RATES, encode_sound
from diarize.voiceprint import Voiceprint

# ruff: noqa: F811 - the fixtures are imported

RESULT = Diarization(
    (Turn(1, 5, "A", 0.8), Turn(6, 10, "B", 0.5), Turn(9, 13, "C", 1.0), Turn(14, 18, "A", 0.9)),
    duration=20.0,
)
TEXTS = ("Good morning to all", "Hello there", "Shall we start?", "Yes, let us.")
CUES = [spoken(turn, text) for turn, text in zip(RESULT.turns, TEXTS, strict=True)]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
BEEP = 87.0  # seconds

# Play from a time, and count the seconds of sound that come out before the beep.
SECONDS_TO_BEEP = """async (time) => {
  const context = new AudioContext();
  const code = `registerProcessor("ear", class extends AudioWorkletProcessor {
    heard = 0;
    process([[samples = []]]) {
      for (const sample of samples) {
        if (Math.abs(sample) > 0.4) return this.port.postMessage(this.heard / sampleRate);
        if (sample) this.heard++;
      }
      return true;
    }
  })`;
  await context.audioWorklet.addModule(`data:text/javascript,${encodeURIComponent(code)}`);
  const ear = new AudioWorkletNode(context, "ear");
  context.createMediaElementSource(byId("audio")).connect(ear).connect(context.destination);
  player.playFrom(time);
  return new Promise((done) => {
    ear.port.onmessage = ({ data }) => done(data);
    setTimeout(done, 20000, -1);
  });
}"""


@pytest.fixture(scope="module")
def hum(tmp_path_factory):
    """90 seconds of a quiet tone, with one loud beep."""
    time = np.arange(90 * SAMPLE_RATE) / SAMPLE_RATE
    level = np.where((time >= BEEP) & (time < BEEP + 0.2), 0.8, 0.05)
    path = tmp_path_factory.mktemp("sound") / "hum.flac"
    write_flac(path, (level * np.sin(2 * np.pi * 440 * time)).astype(np.float32))
    return path


def name_fields(page):
    return page.locator("#speakers input")


def rename(page, index, name):
    name_fields(page).nth(index).fill(name)
    name_fields(page).nth(index).press("Enter")


def export(page, suffix):
    page.click("#show-export")
    with page.expect_download() as download:
        page.click(f"#export [value={suffix}]")
    return download.value.path()


def warns_before_closing(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


@pytest.mark.parametrize(("hours", "bit_rate"), BIT_RATES.items())
def test_the_sound_keeps_its_times_and_its_size(hum, hours, bit_rate, tmp_path):
    (tmp_path / "sound.mp3").write_bytes(sound := encode_sound(hum, None, hours * 3600))
    assert len(sound) == pytest.approx(90 * bit_rate / 8, rel=0.01)
    loud = np.abs(read_audio(tmp_path / "sound.mp3")) > 0.4
    assert loud.argmax() / SAMPLE_RATE == pytest.approx(BEEP, abs=0.005)


def test_the_browser_seeks_accurately_to_the_end_of_four_hours(hum, show, monkeypatch):
    sound = encode_sound(hum, None, 4 * 3600)
    monkeypatch.setattr("diarize.report.page.encode_sound", lambda *_: sound * 160)
    last_beep = 159 * len(sound) * 8 / 24_000 + BEEP
    content = result_page(replace(RESULT, duration=last_beep + 3), title="hum", audio=hum)
    page = show(content, bypass_csp=True)  # for the test's own listener
    page.wait_for_selector("#play:enabled")
    page.click("h1")  # a browser plays only for someone who is there
    assert page.evaluate(SECONDS_TO_BEEP, last_beep - 0.5) == pytest.approx(0.5, abs=0.04)


def test_a_click_plays_and_the_transcript_follows(show):
    page = show(result_page(RESULT, title="talk", audio=DEMO, cues=CUES))
    page.wait_for_selector("#play:enabled")
    assert page.inner_text("#sound-note") == "This file contains the audio."
    lanes = page.locator("canvas")
    lanes.click(position={"x": lanes.bounding_box()["width"] * 13.7 / 20, "y": 10})
    page.wait_for_selector(".line[aria-current]:has-text('Yes, let us.')", timeout=3000)
    page.keyboard.press("Space")
    page.wait_for_selector("#play[aria-label=Play]")

    for key, line in [("p", "Shall we start?"), ("p", "Hello there"), ("n", "Shall we start?")]:
        page.keyboard.press(key)
        assert line in page.inner_text(".line[aria-current]")
    page.keyboard.press("d")
    assert "Hello there Doubtful · 50% sure" in page.inner_text(".line[aria-current]")
    assert page.locator(".doubt").count() == 1
    page.get_by_text("to", exact=True).click()
    assert 3 <= page.evaluate("player.time") < 5


def test_edits_are_exported_and_load_back(show):
    page = show(result_page(RESULT, title="2024/team call", cues=CUES))
    assert not warns_before_closing(page)
    rename(page, 0, "Zoë Ng")
    rename(page, 1, "Zoë_Ng")
    assert "is taken" in page.inner_text("#status")
    page.get_by_label("Merge C into").click()
    page.locator("#merge-choices").get_by_text("B").click()
    page.keyboard.press("Control+z")
    assert name_fields(page).count() == 3
    page.click("#redo")
    assert warns_before_closing(page)

    names = {"A": "Zoë Ng", "B": "B", "C": "B"}
    expected = Diarization(tuple(replace(t, speaker=names[t.speaker]) for t in RESULT.turns)).joined
    document = read_document(export(page, "json"))
    assert not warns_before_closing(page)
    assert document.result == expected
    assert [turn.confidence for turn in document.result.turns] == [0.8, 0.75, 0.9]
    assert list(document.cues) == [replace(cue, speaker=names[cue.speaker]) for cue in CUES]
    assert export(page, "rttm").read_text("utf-8") == format_rttm(expected, "2024_team_call")
    assert export(page, "txt").read_text("utf-8") == (
        "[0:01] Zoë Ng: Good morning to all\n\n"
        "[0:06] B: Hello there Shall we start?\n\n"
        "[0:14] Zoë Ng: Yes, let us.\n"
    )
    name_fields(page).first.fill("still typing")
    assert warns_before_closing(page)


def test_any_text_stays_text_and_nothing_can_be_fetched(show):
    result = Diarization((Turn(0, 2, HOSTILE), Turn(2, 4, "__proto__")))
    cues = [spoken(result.turns[0], HOSTILE), replace(CUES[1], speaker=None)]
    page = show(result_page(result, title=f"</title>{HOSTILE}\udcff", cues=cues))
    assert page.title().startswith(f"</title>{HOSTILE}")
    assert page.locator(".line p").first.text_content().strip() == HOSTILE
    assert page.locator(".line bdi").all_text_contents() == [HOSTILE, "Unknown"]
    rename(page, 1, f"<NA> {HOSTILE}")
    (loaded,) = read_rttm(export(page, "rttm")).values()
    assert len(loaded.speakers) == 2
    assert page.evaluate("window.hacked") is None
    assert page.complaints == []
    assert page.evaluate("fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused"
    page.wait_for_timeout(50)
    page.complaints.clear()


def test_a_page_holds_neither_voiceprints_nor_paths():
    private = replace(
        RESULT,
        settings={"embedding": {"path": "/home/ada/model.onnx"}},
        voiceprints={"A": Voiceprint(np.full((2, 4), 0.123456, np.float32), 9.0)},
    )
    page = result_page(private, title="talk", audio=DEMO)
    assert page == result_page(RESULT, title="talk", audio=DEMO)
    assert str(DEMO.parent).encode() not in page


def test_a_recording_too_long_to_hold_can_be_chosen(show):
    page = show(result_page(replace(RESULT, duration=17 * 3600.0), title="day", audio=DEMO))
    assert "no audio: it lasts over 16 hours" in page.inner_text("#sound-note")
    page.set_input_files("#sound-file", DEMO)
    page.click("#play")
    page.wait_for_selector("#play[aria-label=Pause]")


def test_silence_has_a_page(show):
    page = show(result_page(Diarization(), title="silence", cues=[]))
    assert page.inner_text("#transcript") == "No speech was found."
    assert read_document(export(page, "json")).result == Diarization()


def test_a_long_meeting_fits_a_phone_and_jumps_to_the_right_line(show):
    result, cues = long_meeting(hours=1)
    page = show(result_page(result, title="x" * 200, cues=cues), **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#position").fill(f"{cues[900].start + 0.1:g}")
    page.locator("#transcript").scroll_into_view_if_needed()  # it is not drawn below the screen
    page.evaluate(
        "async () => { for (const _ of Array(5)) await new Promise(requestAnimationFrame) }"
    )
    line = page.locator(".line[aria-current]")
    assert cues[900].text in line.inner_text()
    box, view = line.bounding_box(), page.locator("#transcript").bounding_box()
    assert view["y"] <= box["y"] <= view["y"] + view["height"] - box["height"]


def test_a_notebook_draws_a_lane_for_each_speaker():
    result = replace(RESULT, turns=(*RESULT.turns, Turn(18, 19, HOSTILE)))
    svg = ElementTree.fromstring(result._repr_html_())
    lanes = {lane[0].text: lane for lane in svg if lane[0].tag.endswith("title")}
    assert list(lanes) == ["A", "B", "C", HOSTILE]
    drawn = [
        [path.get("d").count("M") for path in lane.findall("{*}path")] for lane in lanes.values()
    ]
    assert drawn == [[2, 0], [0, 1], [1, 0], [1, 0]]  # sure and doubtful turns
    assert lanes["A"][-1].text == "47%"
    assert "No speech" in Diarization()._repr_html_()


@pytest.mark.parametrize("gain", [1, 2**15])
def test_sound_far_past_full_scale_is_not_distorted(tmp_path, gain):
    said = speech(A, 2)
    path = encode(tmp_path / "a.wav", gain * said, "pcm_f32le")
    (tmp_path / "a.mp3").write_bytes(encode_sound(path, None, 2))
    assert np.corrcoef(read_audio(tmp_path / "a.mp3")[:30_000], said[:30_000])[0, 1] > 0.98
