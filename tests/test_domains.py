"""`diarize domains`, and running with the folder that it writes."""

import csv
import hashlib
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from material import ROOT, A, B, C, encode, scene, silence
from scipy import signal

from diarize import Diarizer
from diarize.audio import SAMPLE_RATE
from diarize.corpus.inputs import find_recordings
from diarize.domains import adaptation, tuning
from diarize.domains.adaptation import Adapter
from diarize.domains.archive import fit_domains
from diarize.formats.rttm import format_rttm
from diarize.model_writing import write_model
from diarize.scoring import score

SMALL = ("training.words=32", "training.starts=2", "training.fewest_recordings=2")
KINDS = ("phone", "noisy")


def take(kind, number):
    one, other = np.roll([A, B, C], number)[:2]
    audio, reference = scene((one, 0.5, 5 + number), (other, 6 + number, 14), duration=15)
    if kind == "phone":
        band = signal.butter(6, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
        return signal.sosfilt(band, audio), reference
    return audio + np.random.default_rng(number).normal(
        0, 0.15 * audio.std(), len(audio)
    ), reference


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for kind in KINDS:
        for number in range(3):
            audio, reference = take(kind, number)
            name = f"{kind}{number}"
            encode(folder / f"{name}.wav", audio)
            if number:
                (folder / f"{name}.rttm").write_text(format_rttm(reference, name))
    encode(folder / "=silent<.wav", silence(6))
    return folder


@pytest.fixture(scope="module")
def model(archive, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    fit_domains(find_recordings([archive])[0], 2, out, "preset=classic", *SMALL)
    return out


@pytest.fixture(scope="module")
def routed(model):
    return Diarizer(model=model)


def domains_in(text):
    return {row["recording"]: row["domain"] for row in csv.DictReader(text.splitlines())}


def test_the_kinds_are_found_and_reported(model):
    table = (model / "domains.csv").read_text()
    assert table.startswith("recording,domain,domain_0,domain_1\n")
    found = domains_in(table)
    assert found.pop("'=silent<") == ""
    assert len({(name[:-1], domain) for name, domain in found.items()}) == 2
    assert set(found.values()) == {"0", "1"}
    titles = ElementTree.parse(model / "domains.svg").iterfind(".//{*}title")
    assert {each.text for each in titles} == set(found)
    summary = (model / "domains.txt").read_text()
    assert all(part in summary for part in ("3 recordings", "own GMMs", "  phone0", "KL"))


def test_assigning_repeats_the_table_and_goes_past_a_bad_file(command, archive, model, tmp_path):
    (tmp_path / "broken.wav").write_text("no sound")
    outcome = command("domains", "assign", "broken.wav", archive, "--model", model)
    assert outcome.out == (model / "domains.csv").read_text()
    assert outcome.status == 1
    assert outcome.lines[0].startswith("error: broken.wav")
    assert "too little speech" in outcome.lines[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_recording_gets_its_domains_model(routed, model, kind):
    audio, reference = take(kind, 4)
    result = routed(audio, SAMPLE_RATE, speakers=2)
    domain = domains_in((model / "domains.csv").read_text())[f"{kind}0"]
    assert result.models["domain"] == domain
    own = yaml.safe_load((model / "model.yaml").read_text())["domains"][int(domain)]
    assert result.settings["segmentation.weights"] == own["segmentation.weights"]
    assert score(reference, result).der < 15


def test_strange_audio_and_silence_get_the_pooled_model(routed):
    audio, _ = take("noisy", 0)
    muffled = signal.sosfilt(signal.butter(2, 300, fs=SAMPLE_RATE, output="sos"), audio)
    for each in (muffled, silence(3)):
        assert routed(each, SAMPLE_RATE).models["domain"] == "pooled"


def test_all_blocks_are_heard_after_the_first_has_chosen(routed):
    audio = take("phone", 0)[0].astype(np.float32)
    result = routed.pipeline([audio, audio])
    assert (result.duration, round(result.turns[-1].end)) == (30, 29)


def changed_copy(model, folder, **changes):
    shutil.copytree(model, folder)
    described = yaml.safe_load((folder / "model.yaml").read_text())
    described["domains"][0] |= changes
    (folder / "model.yaml").write_text(yaml.safe_dump(described))
    return folder


def test_a_domains_settings_count_unless_the_user_sets_them(routed, model, tmp_path):
    folder = changed_copy(model, tmp_path / "copy", **{"clustering.penalty": 3.5})
    diarizer = Diarizer(model=folder)
    assert diarizer.pipeline.routes[0].pipeline.clustering.penalty == 3.5
    assert diarizer.blueprint.fingerprint != routed.blueprint.fingerprint
    routes = Diarizer(
        "clustering.penalty=1", "segmentation=reference", model=folder
    ).pipeline.routes
    assert routes[0].pipeline.clustering.penalty == 1
    assert routes[0].pipeline.segmentation.name == "reference"


def test_it_is_sent_to_a_cluster_whole(routed, model, tmp_path):
    write_model(tmp_path, routed.blueprint.config, routed.pipeline)
    sent = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert len(sent) == 5
    assert sent == {name: (model / name).read_bytes() for name in sent}


def test_each_domain_of_a_neural_model_gets_a_plda(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "_FEWEST_SPEAKERS", 2)
    monkeypatch.setattr(adaptation, "_FEWEST_VECTORS", 10)
    fit_domains(find_recordings([archive])[0], 2, tmp_path, "embedding=compact", *SMALL)
    diarizer = Diarizer(model=tmp_path)
    pipelines = [diarizer.pipeline, *(route.pipeline for route in diarizer.pipeline.routes)]
    assert len({each.resegmentation.pack() for each in pipelines}) == 3
    audio, reference = take("noisy", 4)
    assert score(reference, diarizer(audio, SAMPLE_RATE)).der < 15


@pytest.mark.parametrize(("least", "is_tuned"), [(30, True), (300, False)])
def test_enough_references_mend_a_bad_setting(archive, tmp_path, monkeypatch, least, is_tuned):
    monkeypatch.setattr(tuning, "_LEAST_SPEECH", least)
    start = Diarizer("preset=classic", "clustering.penalty=2.2")
    write_model(tmp_path / "start", start.blueprint.config, start.pipeline)
    recordings, out = find_recordings([archive])[0], tmp_path / "out"
    summary = fit_domains(recordings, 1, out, *SMALL, model=tmp_path / "start")
    audio, reference = take("noisy", 1)
    errors = [score(reference, each(audio, SAMPLE_RATE)) for each in (start, Diarizer(model=out))]
    assert (errors[1].confusion < errors[0].confusion - 10) == is_tuned
    assert ("clustering.penalty" in summary) == is_tuned


@pytest.mark.parametrize("unlabelled", [False, True])
def test_without_usable_references_no_gmm_is_adapted_unless_asked(
    command, archive, tmp_path, unlabelled
):
    folder = shutil.copytree(archive, tmp_path / "bare", ignore=shutil.ignore_patterns("*.rttm"))
    shutil.copy(archive / "phone1.rttm", folder / "noisy0.rttm")
    settings = ("preset=classic", *SMALL, f"training.unlabelled_gmms={unlabelled}")
    outcome = command("domains", "fit", folder, "--domains", 2, "--out", "m", *settings)
    assert (outcome.status, len(outcome.lines)) == (1, 1)
    assert "noisy0.rttm" in outcome.lines[0]
    routes = Diarizer(model="m").pipeline.routes
    bundled = Diarizer("preset=classic").pipeline.segmentation.pack()
    assert {each.pipeline.segmentation.pack() != bundled for each in routes} == {unlabelled}


def test_the_neural_system_adapts_without_references(archive, tmp_path, monkeypatch):
    folder = shutil.copytree(archive, tmp_path / "bare", ignore=shutil.ignore_patterns("*.rttm"))
    heard = []
    monkeypatch.setattr(Adapter, "_plda", lambda *given: heard.extend(given[-1]))
    fit_domains(find_recordings([folder])[0], 2, tmp_path / "m", "embedding=compact", *SMALL)
    assert len({id(sample) for sample in heard}) == 6


def test_fitting_again_keeps_the_earlier_model_but_no_users_file_is_replaced(
    command, archive, model, tmp_path
):
    out = shutil.copytree(model, tmp_path / "out")
    arguments = ("domains", "fit", archive, "--domains", 1, "--out", out, "preset=classic", *SMALL)
    digests = (hashlib.sha256(file.read_bytes()).hexdigest() for file in out.glob("domains.*"))
    (out / ".domains").write_text("\n".join(digests))  # as release 0.2.0 wrote it
    assert command(*arguments, "training.recordings=0").status == 0
    (earlier,) = (out / "earlier").iterdir()
    assert len(Diarizer(model=earlier).pipeline.routes) == 2
    assert len(list(out.glob("*.safetensors"))) == 2
    (out / "domains.csv").write_text("my notes")
    assert "not written by diarize" in command(*arguments).lines[0]
    assert (out / "domains.csv").read_text() == "my notes"


@pytest.mark.parametrize(
    ("names", "count", "message"),
    [
        (["phone0"], 2, "2 domains need as many recordings"),
        (["phone0", "=silent<"], 2, "as many recordings with speech"),
        (["=silent<"], 1, "no recording has 5 s of speech"),
        (["phone0"], 1, "too little speech for 256 acoustic words"),
        (["phone0"], 0, "must be 1 or more"),
    ],
)
def test_too_little_is_refused_in_one_line(command, archive, names, count, message):
    files = (archive / f"{name}.wav" for name in names)
    outcome = command("domains", "fit", *files, "--domains", count, "--out", "m", "preset=classic")
    (line,) = outcome.lines
    assert outcome.status == 1
    assert message in line


def test_assigning_needs_a_model_with_domains(command, archive):
    outcome = command("domains", "assign", archive, "--model", ROOT / "tests/stored/model-v1")
    assert "has no domains" in outcome.lines[0]


def test_only_a_folder_with_domains_is_too_new_for_the_first_release(model, tmp_path):
    plain = Diarizer("preset=classic")
    write_model(tmp_path, plain.blueprint.config, plain.pipeline)
    described = (yaml.safe_load((each / "model.yaml").read_text()) for each in (tmp_path, model))
    assert [each["version"] for each in described] == [1, 2]


def test_a_stored_folder_of_version_2_opens():
    diarizer = Diarizer(model=ROOT / "tests/stored/model-v2")
    results = [diarizer(take(kind, 4)[0], SAMPLE_RATE) for kind in KINDS]
    assert {each.models["domain"] for each in results} == {"0", "1"}
    assert {each.settings["clustering.penalty"] for each in results} == {2.2, 1.825}
