import shutil

import numpy as np
import pytest
from material import A, B, C, dialogue, scene, speech

from diarize import Diarization, Turn
from diarize.building import Blueprint
from diarize.corpus.cache import Cache
from diarize.cutting import Cutter
from diarize.errors import DataError
from diarize.pipeline import Pipeline
from diarize.stages import LocalTurns
from diarize.training.data import hold_out, read_data, write_labelled
from diarize.training.examples import Listener
from diarize.training.simulation import Simulator
from diarize.training.sources import Sources, Voice
from diarize.training.targets import true_speakers


def write_short(folder, name, start=0.0, labels_end=2.0, id=None):
    write_labelled(folder, name, speech(A, 2, start), Diarization((Turn(0, labels_end, A),)))
    rttm = folder / f"{name}.rttm"
    rttm.write_text(rttm.read_text().replace(name, id or name))


def test_every_problem_is_named_at_once_before_training(command, tmp_path):
    data, held = tmp_path / "data", tmp_path / "held"
    write_short(data, "fine")
    write_short(data, "unlabelled", 1)
    (data / "unlabelled.rttm").unlink()
    write_short(data, "overlong", 2, labels_end=9)
    write_short(data, "misnamed", 3, id="another")
    write_short(data, "unheard", 4)
    (data / "unheard.flac").unlink()
    write_short(data, "broken", 5)
    (data / "broken.flac").write_text("text")
    (data / "broken.rttm").write_text("SPEAKER broken 1 0 two <NA> <NA> a <NA> <NA>")
    (data / "all.uem").write_text("fine 1 0 1")
    write_short(held, "renamed")
    run = command(
        "train",
        "sharc",
        "--data",
        "data",
        "--validation",
        "held",
        "--out",
        "model",
        "embedding=compact",
    )
    causes = [
        "broken.flac: it has no audio track",
        "broken.rttm, line 1",
        "misnamed.rttm: holds the id another",
        "overlong.rttm: labels run to 9.0 s but the audio ends at 2.0 s",
        "unlabelled.flac: has no labels",
        "all.uem: has no audio",
        "unheard.rttm: has no audio",
        "fine.flac and held/renamed.flac: the same recording is in two sets",
    ]
    assert run.status == 1
    assert [cause in line for cause, line in zip(causes, run.lines, strict=True)] == [True] * 8
    assert not (tmp_path / "model").exists()


def read(tmp_path, *folders):
    return read_data([tmp_path / folder for folder in folders], Cache(tmp_path))


@pytest.mark.parametrize(
    ("labels", "id"), [("Call.rttm", "CALL"), ("call.RTTM", "call"), ("Call.rttm", "Call.flac")]
)
def test_labels_as_people_name_them(tmp_path, labels, id):
    write_short(tmp_path / "data", "Call", id=id)
    (tmp_path / "data/Call.rttm").rename(tmp_path / "data" / labels)
    ((recording,),) = read(tmp_path, "data")
    assert recording.reference.turns == (Turn(0, 2, A),)


def test_validation_data_may_lie_inside_the_training_folder(tmp_path):
    write_short(tmp_path / "data", "a")
    write_short(tmp_path / "data/held", "b", 1)
    sets = read(tmp_path, "data", "data/held")
    assert [[recording.name for recording in each] for each in sets] == [["a"], ["b"]]
    with pytest.raises(DataError, match="cannot both train and validate"):
        read(tmp_path, "data", "data/held/..")


def test_a_copy_from_another_microphone_stays_on_one_side(tmp_path):
    audio, reference = dialogue()
    write_labelled(tmp_path / "data", "far", audio / 2, reference)
    write_labelled(tmp_path / "held", "near", audio, reference)
    with pytest.raises(DataError, match="the same recording is in two sets"):
        read(tmp_path, "data", "held")
    write_labelled(tmp_path / "data", "near", audio, reference)
    for number in range(3):
        write_short(tmp_path / "data", f"g{number}", number)
    assert [each.name for each in hold_out(*read(tmp_path, "data"))[1]] == ["far", "near"]


@pytest.mark.parametrize(("start", "regions"), [(5, [0, 7]), (70, [70, 100]), (45, [0, 100])])
def test_minutes_that_nobody_labelled_are_left_out(tmp_path, start, regions):
    write_labelled(tmp_path / "data", "a", *scene((A, start, start + 2), duration=100))
    ((recording,),) = read(tmp_path, "data")
    assert recording.regions.tolist() == [regions]


def test_a_uem_crops_the_labels(tmp_path):
    write_short(tmp_path / "data/deep", "a", labels_end=9)
    with pytest.raises(DataError):
        read(tmp_path, "data")
    (tmp_path / "data/deep/a.UEM").write_text("a 1 0.5 1.0\r\na 1 1.5 2.1\r\n")
    ((recording,),) = read(tmp_path, "data")
    assert recording.reference.turns == (Turn(0.5, 1, A), Turn(1.5, 2, A))


@pytest.mark.parametrize(("count", "held"), [(1, 0.2), (2, 1), (4, 1), (5, 1), (11, 2)])
def test_held_out_speech_is_never_trained_on(tmp_path, count, held):
    for number in range(count):
        write_short(tmp_path / "data", f"r{number}", number)
    training, validation = hold_out(read(tmp_path, "data")[0])
    seconds = [sum(np.diff(r.speech).sum() for r in part) for part in (training, validation)]
    assert sum(seconds) == pytest.approx(2 * count)
    assert seconds[1] == pytest.approx(2 * held)
    for one in training:
        assert all(
            other.regions.min() >= one.regions.max()
            for other in validation
            if other.name == one.name
        )


def test_vectors_are_cached_by_content_and_settings(tmp_path, monkeypatch):
    heard, listen = [], Pipeline.listen
    monkeypatch.setattr(Pipeline, "listen", lambda *a, **k: heard.append(1) or listen(*a, **k))
    data, cache = tmp_path / "data", Cache(tmp_path / "cache")

    def hears_anew(given_speech=False, **changes):
        blueprint = Blueprint.of({"embedding": "compact", **changes})
        heard.clear()
        Listener(blueprint.build(), blueprint.config, cache, given_speech)(
            read_data([data], cache)[0]
        )
        return bool(heard)

    write_short(data, "a")
    assert (hears_anew(), hears_anew(), hears_anew(clustering="ahc")) == (True, False, False)
    assert (
        hears_anew(**{"cutting.piece": 1}),
        hears_anew(**{"segmentation.step": 2}),
        hears_anew(True),
    ) == (True, True, True)
    shutil.rmtree(data)
    write_short(data, "renamed")
    assert not hears_anew()
    write_short(data, "renamed", start=1)
    assert hears_anew()
    for file in cache.folder.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert hears_anew()


def test_a_piece_in_overlap_belongs_to_whom_its_local_speaker_follows():
    pieces, _ = Cutter(1.5, 2, 1.5)(
        LocalTurns(np.array([0.0, 4, 20]), np.array([9.0, 5, 21]), np.arange(3))
    )
    truth = true_speakers(pieces, Diarization((Turn(0, 9, A), Turn(4.2, 5.1, B))))
    np.testing.assert_allclose(truth, [[1.5, 0]] * 6 + [[0, 0.8], [0, 0]], atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_simulated_people_talk_just_when_the_reference_says(seed):
    voices = [Voice(speech(name, 8), ("demo",)) for name in (A, B, C)]
    noise = np.random.default_rng(0).standard_normal(9000).astype(np.float32)
    pattern = scene((A, 0, 5), (B, 4, 7), (A, 10, 14), (C, 17, 25))[1]
    sources = Sources(voices, [[np.float32([1, 0, 0.3])]], [noise], [[pattern, dialogue()[1]]])
    simulate = Simulator(sources, durations=(10, 30), noise_levels=(80, 80))
    audio, reference = simulate(np.random.default_rng(seed))
    np.testing.assert_array_equal(audio, simulate(np.random.default_rng(seed))[0])
    quiet = np.ones(len(audio), bool)
    for turn in reference.turns:
        span = slice(round(turn.start * 16000), round(turn.end * 16000) + 200)
        quiet[span] = False
        assert abs(audio[span]).max() > 0.01
    assert abs(audio[quiet]).max(initial=0) < 1e-3
