"""Linking and the speaker index, on synthetic voices whose owners are known."""

import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from material import ROOT

from diarize import Diarization, DiarizeError, Turn
from diarize.arrays import unit
from diarize.linking import SpeakerIndex
from diarize.linking import neighbours as search
from diarize.voiceprint import Voiceprint


class World:
    """An embedder. `offset` is what all its voices share, and `occasion` how each one varies."""

    def __init__(self, dimension=192, offset=0.0, occasion=0.45):
        self.random, self.dimension, self.occasion = np.random.default_rng(0), dimension, occasion
        self.voices = self.directions(400)
        self.common = offset * self.directions(1)[0]

    def directions(self, count):
        return unit(self.random.standard_normal((count, self.dimension)))

    def __call__(self, *people, seconds=30):
        """A result in which the speaker of the turn at 1000 n is the nth of `people`."""
        turns, voiceprints = [], {}
        for place, person in enumerate(people):
            voice = self.voices[person] + self.occasion * self.directions(1) + self.common
            pieces = unit(voice + 1.1 * self.directions(2 * max(1, seconds // 4)))
            halves = pieces.reshape(2, -1, self.dimension).mean(1).astype(np.float32)
            voiceprints[f"SPEAKER_{place:02d}"] = Voiceprint(halves, seconds)
            turns.append(Turn(1000 * place, 1000 * place + seconds, f"SPEAKER_{place:02d}"))
        return Diarization(tuple(turns), {"embedding": "synthetic"}, voiceprints=voiceprints)


@pytest.fixture
def hear():
    return World()


@pytest.fixture
def index(tmp_path):
    return SpeakerIndex(tmp_path / "speakers.db", create=True)


def labels(index, *recordings):
    return [turn.speaker for each in recordings for turn in index.result(str(each)).turns]


def pattern(items):
    """Equal for two labellings that differ only in their names."""
    first = {}
    return [first.setdefault(item, len(first)) for item in items]


def linked(index, hear, casts):
    index.add({str(number): hear(*cast) for number, cast in enumerate(casts)})
    return pattern(labels(index, *range(len(casts))))


def truth(casts):
    return pattern(person for cast in casts for person in cast)


ARCHIVES = {
    "one file": [(0, 1)],
    "two files": [(0, 1), (1, 2)],
    "two strangers": [(0,), (1,)],
    "one person twice": [(0,), (0,)],
    "podcast": [(0, guest) for guest in range(1, 60)],
    "two hosts": [(0, 1)] * 40,
    "solos": [(person,) for person in range(60)],
    "diary": [(0,)] * 40,
    "mixed": [(n % 7, 7 + n % 31, 100 + n) for n in range(90)],
}
EMBEDDERS = {"plain": {}, "narrow": {"dimension": 64}, "offset": {"offset": 1.6}}


@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("archive", ARCHIVES)
def test_every_kind_of_archive_is_linked_without_a_threshold(index, archive, embedder):
    casts = ARCHIVES[archive]
    assert linked(index, World(**EMBEDDERS[embedder]), casts) == truth(casts)


@pytest.mark.parametrize("method", ["ahc", "mcl"])
def test_the_other_methods_link_too(tmp_path, hear, method):
    index = SpeakerIndex(tmp_path / "speakers.db", f"linking={method}", create=True)
    casts = ARCHIVES["mixed"]
    assert linked(index, hear, casts[:-1]) == truth(casts[:-1])
    index.add({"89": hear(*casts[-1])})
    assert pattern(labels(index, *range(90))) == truth(casts)


def test_two_speakers_of_a_recording_stay_apart_unless_the_archive_shows_a_split(index, hear):
    assert linked(index, hear, [(0, 0), (1, 1), (1,), (1,), (1,)]) == [0, 1, 2, 2, 2, 2, 2]


def test_copies_of_a_recording_are_no_evidence_of_a_split(index, hear):
    split = hear(0, 0, 1)

    def recoded(gain):
        voices = {k: replace(v, halves=v.halves * gain) for k, v in split.voiceprints.items()}
        return replace(split, voiceprints=voices)

    index.add({"0": split, "1": split, "2": recoded(0.99), "3": recoded(0.98)})
    assert pattern(labels(index, 0, 1, 2, 3)) == [0, 1, 2] * 4


def test_brief_strangers_are_not_linked(index, hear):
    index.add({str(n): hear(n, seconds=2) for n in range(80)})
    assert len(index.speakers()) >= 78  # of 3160 pairs, two may stand out by chance


def test_adding_keeps_labels_and_names(index, hear):
    casts = ARCHIVES["mixed"][:24]
    index.add({"0": hear(*casts[0]), "silence": hear()})
    index.rename(labels(index, 0)[0], "Ada")
    for number in range(1, len(casts)):
        before = labels(index, *range(number))
        index.add({str(number): hear(*casts[number])})
        assert labels(index, *range(number)) == before
    assert pattern(labels(index, *range(len(casts)))) == truth(casts)
    (ada,) = (speaker for speaker in index.speakers() if speaker.name == "Ada")
    assert ada.seconds == {"0": 30, "7": 30, "14": 30, "21": 30}


def test_a_recording_done_again_keeps_its_speakers(index, hear):
    index.store([("talk", "digest", hear(0, 1))])
    index.link()
    index.rename("VOICE_0002", "Ada")
    index.store([("talk", "digest", hear(1, 2))], again=True)
    index.link()
    assert labels(index, "talk") == ["Ada", "VOICE_0003"]
    assert len(index.speakers()) == 2


def test_a_name_outlasts_a_new_result_that_lacks_its_speaker(index, hear):
    index.store([("talk", "digest", hear(0, 1))])
    index.link()
    index.rename("VOICE_0002", "Ada")
    for _ in range(2):
        index.store([("talk", "digest", hear(0))], again=True)
        index.link()
    assert labels(index, "talk") == ["VOICE_0001"]
    assert index.recogniser()(hear(1)).speakers == ("Ada",)
    index.remove(recordings=["talk"])
    assert index.speakers() == []


def test_a_removal_reaches_what_a_stopped_run_has_not_linked(index, hear):
    index.add({"0": hear(0, 1)})
    index.store([("1", "digest", hear(0, 2))])
    index.remove("VOICE_0001")
    index.link()
    assert labels(index, 0, 1) == ["VOICE_0002", "VOICE_0003"]


def test_an_edited_file_takes_its_name_and_is_removed_with_its_past(index, hear):
    index.add({"talk": hear(0, 1)})
    index.add({"talk": hear(1)})
    assert [speaker.seconds for speaker in index.speakers()] == [{"talk": 30}, {}]
    index.remove(recordings=["talk.mp3"])
    assert index.speakers() == []


@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_one_sample_names_its_person_and_no_stranger(index, embedder):
    hear = World(**EMBEDDERS[embedder])
    index.enrol("Ada", hear(0, seconds=12))
    recognise = index.recogniser()
    assert recognise(hear(1, 0)).speakers == ("SPEAKER_00", "Ada")
    assert "Ada" not in recognise(hear(*range(1, 200))).speakers
    assert recognise(hear(0, 0)).speakers.count("Ada") == 1
    assert recognise(hear()).turns == ()


def test_enrolment_names_a_speaker_who_is_there_but_takes_no_name_away(index, hear, caplog):
    index.add({"0": hear(0, 1)})
    assert index.enrol("Ada", hear(1)) == index.enrol(" ada ", hear(1)) == "VOICE_0002"
    assert index.enrol("Bo", hear(2)) == "VOICE_0003"
    assert not caplog.messages
    assert index.enrol("Twin", hear(1)) == "VOICE_0004"
    assert "sounds like Ada" in caplog.text
    index.add({"1": hear(2, 0)})
    assert labels(index, 0, 1) == ["VOICE_0001", "Ada", "Bo", "VOICE_0001"]


def test_merging_keeps_the_first_label_and_a_name(index, hear):
    index.add({"0": hear(0, 1), "1": hear(2)})
    index.rename("voice_3", "Ada Lovelace")
    index.merge("VOICE_0001", "ada_lovelace")
    index.add({"2": hear(3)})
    assert labels(index, 0, 1, 2) == ["Ada Lovelace", "VOICE_0002", "Ada Lovelace", "VOICE_0004"]
    assert index.speakers()[0].label == "VOICE_0001"


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda index, hear: index.rename("VOICE_0009", "Bo"), "no speaker VOICE_0009"),
        (lambda index, hear: index.rename("VOICE_0002", "ADA"), "already called"),
        (lambda index, hear: index.rename("Ada", "speaker 01"), "cannot be a name"),
        (lambda index, hear: index.rename("Ada", " "), "cannot be a name"),
        (lambda index, hear: index.merge("Ada", "VOICE_0001"), "two different"),
        (lambda index, hear: index.remove("Ada", "Nobody"), "no speaker Nobody"),
        (lambda index, hear: index.remove("Ada", recordings=["1"]), "no recording 1"),
        (lambda index, hear: index.enrol("Bo", hear(2, 3)), "2 speakers"),
        (lambda index, hear: index.enrol("Bo", hear(2, seconds=2)), "nobody talks"),
        (lambda index, hear: index.add({"1": Diarization(hear(2).turns)}), "no voiceprints"),
        (lambda index, hear: index.add({"1": hear(2), "2": foreign(hear(2))}), "embedder"),
        (lambda index, hear: index.enrol("Bo", foreign(hear(2))), "embedder"),
        (lambda index, hear: index.recogniser()(foreign(hear(2))), "embedder"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(index, hear, act, message):
    index.add({"0": hear(0, 1)})
    index.rename("VOICE_0001", "Ada")
    before = index.path.read_bytes()
    with pytest.raises(DiarizeError, match=message):
        act(index, hear)
    assert index.path.read_bytes() == before


def foreign(result):
    return replace(result, models={"embedding": "other"})


def test_what_is_removed_leaves_no_trace_and_does_not_return(index, hear):
    results = {f"talk {n}": hear(0, 1 + n) for n in range(40)} | {"Secret meeting": hear(99)}
    index.add(results)
    index.rename("VOICE_0001", "Ada Lovelace")
    gone = [each.voiceprints["SPEAKER_00"].halves.astype("<f2") for each in results.values()]
    traces = [b"Lovelace", b"lovelace", b"Secret", *(each.tobytes()[:16] for each in gone)]
    assert all(trace in index.path.read_bytes() for trace in traces)
    index.remove("Ada Lovelace", recordings=["Secret meeting"])
    index.add(results)
    assert [*index.path.parent.iterdir()] == [index.path]
    assert not any(trace in index.path.read_bytes() for trace in traces)
    assert len(index.speakers()) == 40
    assert labels(index, "talk 0") == ["VOICE_0002"]


def test_only_the_owner_can_read_an_index(index, tmp_path):
    (empty := tmp_path / "empty").touch(0o644)
    SpeakerIndex(empty)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (index.path, empty)} == {0o600}


def test_a_kill_in_the_middle_of_a_write_loses_nothing(index, hear):
    index.add({str(n): hear(n) for n in range(100)})
    before, content = index.speakers(), index.path.read_bytes()
    dying = """if True:
        import os, pathlib, sys
        from diarize.linking.database import Database
        with Database(pathlib.Path(sys.argv[1]), False).writing() as connection:
            connection.execute("PRAGMA cache_size=1")  # so that pages reach the file early
            connection.execute("DELETE FROM speakers")
            os.kill(os.getpid(), 9)
    """
    assert subprocess.run([sys.executable, "-c", dying, index.path]).returncode == -signal.SIGKILL
    assert index.path.read_bytes() != content
    assert SpeakerIndex(index.path).speakers() == before


def test_writers_at_once_lose_and_double_nothing(tmp_path, hear):
    results = [{str(n): hear(0, 1 + n)} for n in range(12)]

    def add(each):
        SpeakerIndex(tmp_path / "new.db", create=True).add(each)

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(add, results + results[:4]))
    speakers = SpeakerIndex(tmp_path / "new.db").speakers()
    assert [sum(speaker.seconds.values()) for speaker in speakers] == [360] + [30] * 12


def test_other_files_are_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    for path in [*tmp_path.iterdir()]:
        before = path.read_bytes()
        with pytest.raises(DiarizeError, match="speaker index"):
            SpeakerIndex(path, create=True)
        assert path.read_bytes() == before


@pytest.mark.parametrize(("version", "options"), [(1, [None, None]), (2, [set(), {"given"}])])
def test_a_stored_index_opens_and_a_later_one_is_refused(tmp_path, hear, version, options):
    stored = ROOT / f"tests/stored/speakers-v{version}.db"
    path = shutil.copy(stored, tmp_path)
    index = SpeakerIndex(path)
    assert [(each.label, each.name, each.seconds) for each in index.speakers()] == [
        ("VOICE_0002", "Ada", {"one": 30, "two": 30}),
        ("VOICE_0001", None, {"one": 30}),
        ("VOICE_0003", None, {"two": 30}),
    ]
    index.recogniser()
    assert index.path.read_bytes() == stored.read_bytes()
    assert [*index.options().values()] == options
    index.add({"three": hear(2, 1)})
    assert labels(index, "three") == ["VOICE_0003", "Ada"]
    with closing(sqlite3.connect(path)) as later:
        later.execute("PRAGMA user_version=99")
    with pytest.raises(DiarizeError, match="newer diarize"):
        SpeakerIndex(path)


@pytest.mark.parametrize("has_faiss", [True, False])
def test_a_large_search_finds_the_true_neighbours(monkeypatch, caplog, has_faiss):
    if has_faiss:
        pytest.importorskip("faiss")
    else:
        monkeypatch.setitem(sys.modules, "faiss", None)
    monkeypatch.setattr(search, "_MOST_EXACT", 100)
    monkeypatch.setattr(search, "_FEW", 100)
    world = World(dimension=64)
    vectors = unit(world.voices.repeat(3, 0) + 0.4 * world.directions(1200)).astype(np.float32)
    neighbour, node = search.neighbours(vectors, np.arange(600, 1200), 2)
    assert node.tolist() == np.arange(600, 1200).repeat(2).tolist()
    assert ((neighbour // 3 == node // 3) & (neighbour != node)).all()
    assert ("faiss-cpu" in caplog.text) != has_faiss


def test_removal_erases_only_the_recording_that_has_the_name_now(index, hear):
    index.store([("ep1", "old", hear(0)), ("2024.03", "march", hear(1))])
    index.store([("ep1", "new", hear(2)), ("re\u0301union", "accent", hear(3))])
    index.note({"ep2": "old"})  # the episodes were numbered anew
    index.link()
    with pytest.raises(DiarizeError, match="no recording"):
        index.remove(recordings=["2024.03.05"])
    index.remove(recordings=["ep1", "réunion.WAV"])
    assert {name for each in index.speakers() for name in each.seconds} == {"ep2", "2024.03"}


def test_no_writer_comes_in_while_files_are_made_from_an_index(index, hear, monkeypatch):
    index.add({"talk": hear(0)})
    monkeypatch.setattr("diarize.linking.database._PATIENCE", 0)
    with index.held():
        assert len(index.speakers()) == 1
        with pytest.raises(DiarizeError, match="locked"):
            index.rename("VOICE_0001", "Ada")
