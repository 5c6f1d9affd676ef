import math
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from material import DEMO, ROOT, A, B, C, conversation, scene, synthetic_voices
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch_geometric.data import Batch, Data

from diarize import Diarizer, hub, model_writing
from diarize.clustering.sharc import Sharc
from diarize.clustering.sharc.relation_network import RelationNetwork
from diarize.clustering.sharc.vector_network import VectorNetwork
from diarize.errors import DiarizeError, ModelError, OutputError
from diarize.hardware import choose_hardware
from diarize.model_folder import ModelFolder
from diarize.progress import no_progress
from diarize.scoring import Score, score
from diarize.speaker_count import SpeakerCount
from diarize.training.checkpoint import Checkpoint
from diarize.training.data import write_labelled
from diarize.training.e2e import EndToEndTask
from diarize.training.embedder import EmbedderTask
from diarize.training.sharc import SharcTask
from diarize.training.sharc_loss import own_merges, sharc_losses, training_graphs, true_merges
from diarize.training.trainers import blueprint_for, train
from diarize.training.tuning import _rise
from diarize.training.workshop import Workshop, open_workshop

COMPACT = "embedding=compact"
CPU = choose_hardware("cpu", "float32")
NEW_SHARC = (
    COMPACT,
    "resegmentation=none",
    "clustering.threshold=0.8",  # which random weights never reach
    "training.scratch=true",
    "training.width=16",
    "training.loop.rate=0.02",
    "training.loop.steps=30",
    "training.loop.validations=3",
    "training.lessons.recordings=1",
    "training.lessons.distortion=0",
)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for number in range(5):
        order = np.random.default_rng(number).permutation([A, B, C] * 2)
        length = 3.5 + 0.2 * number
        write_labelled(
            folder,
            f"talk{number}",
            *scene(*((who, 5 * i, 5 * i + length) for i, who in enumerate(order))),
        )
    return folder


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    return out, train("sharc", labelled, out, *NEW_SHARC)


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "model")


def curves(model):
    (run,) = (model / "runs").iterdir()
    events = EventAccumulator(str(run)).Reload()
    return {tag: [event.value for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def description(model):
    return (model / "model.yaml").read_text()


def demo_error(model):
    return score(conversation()[1], Diarizer(model=model)(DEMO)).der


def test_the_loss_worked_by_hand():
    ones = torch.ones(2)
    graph = Data(
        edge_index=torch.tensor([[1, 0], [0, 1]]),
        similarity=ones / 2,
        same=ones,
        edge_weight=ones,
        node_weight=ones,
        num_nodes=2,
    )
    losses = sharc_losses(graph, torch.tensor([0.5, 0.75]).logit())
    assert losses["connectivity"].item() == pytest.approx(-(math.log(0.5) + math.log(0.75)) / 2)
    assert losses["density"].item() == pytest.approx((0.5**2 + 0.25**2) / 2)


def graphs_of(sharc, teacher, voices, truth):
    return training_graphs(
        sharc, voices, torch.tensor(voices.vectors), torch.eye(4)[truth], teacher
    )


def test_published_graphs_end_at_one_node_a_speaker_and_balance_their_classes():
    graphs = graphs_of(
        Sharc(VectorNetwork("synthetic", 192, 8, 0), CPU, 60, 0.5, 1),
        true_merges,
        *synthetic_voices(0),
    )
    assert (graphs[-1].num_nodes, graphs[-1].same.sum()) == (4, 0)
    counted = graphs[0].same[graphs[0].edge_weight > 0]
    assert counted.mean() == 0.5


@pytest.mark.parametrize("published", [False, True])
def test_either_network_learns_to_cluster(published):
    torch.manual_seed(0)
    network = VectorNetwork("synthetic", 192, 32, 0) if published else RelationNetwork(16, 1)
    sharc, teacher = Sharc(network, CPU, 20, 0.5, 0.5), true_merges if published else own_merges
    voices, truth = synthetic_voices(0, turns=12)
    assert len(set(sharc(voices, SpeakerCount()))) != 4
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(60):
        batch = Batch.from_data_list(graphs_of(sharc, teacher, voices, truth))
        optimizer.zero_grad()
        sum(sharc_losses(batch, network(batch)).values()).backward()
        optimizer.step()
    labels = sharc(voices, SpeakerCount())
    assert len(set(labels)) == len(set(zip(labels, truth, strict=True))) == 4


def test_training_logs_both_losses_and_keeps_the_best_validation(trained):
    out, outcome = trained
    logged = curves(out)
    assert (len(logged["loss/connectivity"]), len(logged["loss/density"])) == (30, 30)
    assert outcome.after == pytest.approx(min(logged["validation/DER"]))
    assert outcome.after < outcome.before / 2
    assert not list(out.rglob("checkpoint*"))


@pytest.mark.parametrize("stop", [5, 15, 30])
def test_a_stopped_run_resumes_to_the_same_model(labelled, trained, tmp_path, stop):
    steps = []

    def progress(work, done, total):
        if work == "training":
            steps.append(done)
            if len(steps) == stop:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("sharc", labelled, tmp_path, *NEW_SHARC, progress=progress)
    assert train("sharc", labelled, tmp_path, *NEW_SHARC, progress=progress) == trained[1]
    assert steps[stop] == (stop - 1) // 10 * 10 + 1
    assert description(tmp_path) == description(trained[0])  # which names weights by their content
    assert curves(tmp_path) == curves(trained[0])


# Threads of gloo that outlive the team abort the exit now and then. Only Linux tells their names.
COUNTING_THREADS = """
from pathlib import Path
from diarize.cli import main
from diarize.training.team import Team

def threads():
    return sum("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))

during, wrap = [], Team.wrap
Team.wrap = lambda *arguments: during.append(threads()) or wrap(*arguments)
try:
    main()
finally:
    assert (during[0] > 0, threads()) == (Path("/proc").is_dir(), 0)
"""


def test_two_processes_train_one_model_on_twice_the_data(labelled, trained, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        loopback = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback]
    program = ["--no-python", sys.executable, "-c", COUNTING_THREADS, "train", "sharc"]
    done = subprocess.run(
        [*torchrun, *program, "--device", "cpu", "--data", labelled, "--out", tmp_path, *NEW_SHARC],
        capture_output=True,
        text=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
    )
    assert (done.returncode, done.stdout.count("DER in validation")) == (0, 1), done.stderr
    together, alone = (curves(each)["loss/connectivity"] for each in (tmp_path, trained[0]))
    assert together[0] == pytest.approx(alone[0], rel=1e-3)  # the leader's first batch is the same,
    assert together[1] != pytest.approx(alone[1], rel=1e-4)  # but not the step that followed
    assert min(curves(tmp_path)["validation/DER"]) < trained[1].before / 2


def test_a_model_folder_needs_no_hub_and_names_what_it_lacks(model, monkeypatch):
    monkeypatch.setattr(hub.HubFile, "fetch", lambda _: pytest.fail("the hub was asked"))
    assert len(Diarizer("clustering=ahc", model=model)(DEMO, speakers=3).speakers) == 3
    weights = ModelFolder.read(model).files["clustering.weights"]
    weights.write_bytes(weights.read_bytes()[:200])
    with pytest.raises(ModelError, match=f"{weights.name} is not a whole safetensors file"):
        Diarizer(model=model)
    weights.unlink()
    with pytest.raises(ModelError, match=f"{weights.name}: no such file"):
        Diarizer(model=model)


def test_a_model_folder_can_name_no_code(model):
    stored = yaml.safe_load(description(model))
    stored["settings"]["cutting._target_"] = "builtins.print"
    (model / "model.yaml").write_text(yaml.safe_dump(stored))
    with pytest.raises(DiarizeError, match=r"no setting cutting._target_"):
        Diarizer(model=model)


def test_a_failure_while_publishing_leaves_the_earlier_model(labelled, model, monkeypatch):
    def write(path, content, real=model_writing.write_atomically):
        if path.name == "model.yaml":
            raise KeyboardInterrupt
        real(path, content)

    before, files = description(model), ModelFolder.read(model).files
    again = ("sharc", labelled, model, COMPACT, "training.loop.steps=1")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(model_writing, "write_atomically", write)
        train(*again)
    assert description(model) == before
    assert all(file.exists() for file in files.values())
    train(*again)
    assert not files["clustering.weights"].exists()
    (earlier,) = (model / "earlier").iterdir()
    assert description(earlier) == before
    assert Diarizer(model=earlier).pipeline.clustering.network.details["width"] == 16
    assert demo_error(model) < 8


def test_a_users_own_model_yaml_is_not_replaced(labelled, tmp_path):
    (tmp_path / "model.yaml").write_text("layers: 3")
    with pytest.raises(OutputError, match="not ours to replace"):
        train("plda", labelled, tmp_path, COMPACT)


@pytest.mark.parametrize("similarity", ["plda", "cosine"])
def test_the_published_sharc_trains_and_runs(labelled, command, similarity):
    small = (
        "training.width=16",
        "training.loop.steps=2",
        "training.loop.validations=1",
        f"training.similarity={similarity}",
    )
    assert (
        command(
            "train", "sharc", "--data", labelled, "--out", "m", COMPACT, "preset=paper", *small
        ).status
        == 0
    )
    diarizer = Diarizer(model="m")
    assert (diarizer.pipeline.cutting.piece, diarizer.pipeline.cutting.excerpt) == (0.75, 1.5)
    assert bool(diarizer.pipeline.clustering.network.plda) == (similarity == "plda")
    result = diarizer(labelled / "talk0.flac", speakers=3)
    assert (len(result.speakers), result.models["clustering"]) == (3, "sharc-vectors")


@pytest.mark.parametrize(
    ("kind", "task", "size"),
    [
        ("e2e", EndToEndTask, "training.lessons.recordings=1"),
        ("embedder", EmbedderTask, "training.batch=8"),
    ],
)
def test_gradients_reach_the_whole_embedder_and_the_folder_keeps_to_it(
    labelled, model, tmp_path, monkeypatch, kind, task, size
):
    def validate(self, real=task.validate, bonus=iter([100, 0])):  # noqa: B008
        """Let the trained weights win."""
        return real(self) + next(bonus)

    monkeypatch.setattr(task, "validate", validate)
    train(
        kind,
        labelled,
        tmp_path / "new",
        "training.loop.steps=2",
        "training.loop.validations=1",
        "training.loop.weight_decay=0",
        size,
        model=model,
    )
    old, new = (
        load_file(ModelFolder.read(each).files["embedding.weights"])
        for each in (model, tmp_path / "new")
    )
    assert [name for name in old if name.endswith("weight") and old[name].equal(new[name])] == []
    assert old["stem.norm.running_mean"].equal(new["stem.norm.running_mean"]) == (kind == "e2e")
    assert Diarizer(model=tmp_path / "new").pipeline.embedding.name.startswith("trained:")
    with pytest.raises(ModelError, match=r"was made for the embedder trained:.*not compact"):
        Diarizer(COMPACT, model=tmp_path / "new")


def test_a_new_embedder_learns_to_tell_people_apart(labelled, tmp_path):
    small = (
        "training.width=16",
        "training.batch=16",
        "training.loop.steps=40",
        "training.loop.validations=1",
        "training.loop.rate=0.01",
    )
    sounds = (f"training.noise={labelled}", f"training.rooms={labelled}")
    outcome = train(
        "embedder",
        labelled,
        tmp_path,
        COMPACT,
        "training.scratch=true",
        "training.shared_names=true",
        *small,
        *sounds,
    )
    losses = curves(tmp_path)["loss/angular margin"]
    assert np.mean(losses[-5:]) < np.mean(losses[10:15])
    assert outcome.after <= outcome.before
    assert Diarizer(model=tmp_path).pipeline.embedding.network.stem.conv.out_features == 16


@pytest.mark.parametrize(("fall", "is_kept"), [(5, False), (20, True)])
def test_a_gain_that_may_be_luck_leaves_the_starting_model(
    labelled, model, tmp_path, monkeypatch, fall, is_kept
):
    """26 s of speech validate, on which the default asks for a fall of 12 points."""
    errors = iter([30, 30 - fall])
    monkeypatch.setattr(SharcTask, "validate", lambda _: next(errors))
    outcome = train("sharc", labelled, tmp_path / "new", "training.loop.steps=1", model=model)
    assert (outcome.is_gain, description(tmp_path / "new") != description(model)) == (is_kept,) * 2


def test_an_embedder_that_raises_der_is_not_kept(labelled, tmp_path, monkeypatch):
    errors = iter([50, 0])
    monkeypatch.setattr(EmbedderTask, "validate", lambda _: next(errors))
    ruinous = ("training.loop.rate=0.1", "training.fine_tuning=1", "training.loop.steps=2")
    settings = (COMPACT, "training.batch=4", "training.loop.validations=1", *ruinous)
    assert not train("embedder", labelled, tmp_path, *settings).is_gain
    assert ModelFolder.read(tmp_path).embedder == "compact"
    assert demo_error(tmp_path) < 8


def test_only_the_same_data_and_settings_share_a_run(labelled, tmp_path):
    data, noise = (shutil.copytree(labelled, tmp_path / name) for name in ("data", "noise"))

    def run(**changes):
        overrides = {"embedding": "compact", "training.noise": str(noise), **changes}
        blueprint = blueprint_for("embedder", overrides)
        with open_workshop(blueprint, data, None, tmp_path, no_progress) as workshop:
            return workshop.run

    runs = [run(), run(**{"training.batch": "4"})]
    assert run() == runs[0]
    (noise / "talk0.flac").unlink()
    runs.append(run())
    (data / "talk0.uem").write_text("talk0 1 0 20")
    runs.append(run())
    assert len(set(runs)) == 4


def test_a_checkpoint_of_version_1_opens():
    task = torch.nn.Linear(1, 1, bias=False)
    optimizer = torch.optim.SGD(task.parameters(), momentum=0.9)
    checkpoint = Checkpoint.read(ROOT / "tests/stored/checkpoint-v1.safetensors")
    checkpoint.restore(task, optimizer)
    assert (checkpoint.step, checkpoint.best_error, checkpoint.best["weight"]) == (1, 9, 3)
    assert (task.weight, optimizer.state[task.weight]["momentum_buffer"]) == (2, 1)


def test_training_tells_of_domains_and_of_a_stopped_run_that_it_leaves_behind(
    labelled, tmp_path, caplog
):
    stopped = tmp_path / "runs/other/checkpoint.safetensors"
    stopped.parent.mkdir(parents=True)
    stopped.touch()
    train("tune", labelled, tmp_path, "training.trials=1", model=ROOT / "tests/stored/model-v2")
    assert "the new model has no domains" in caplog.text
    assert f"{stopped.parent} was stopped" in caplog.text
    assert stopped.exists()
    assert Diarizer(model=tmp_path).blueprint.folder.atlas is None


@pytest.mark.usefixtures("no_hub_ecapa")
def test_a_plda_that_gains_nothing_is_not_kept_and_auto_is_named(labelled, tmp_path):
    assert not train("plda", labelled, tmp_path).is_gain
    folder = ModelFolder.read(tmp_path)
    assert (folder.choices["embedding"], folder.settings["resegmentation.plda"]) == (
        "compact",
        None,
    )


def test_a_plda_is_fitted_and_used(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(Workshop, "margin", -100)
    train("plda", labelled, tmp_path, COMPACT, "training.plda.dimension=32")
    assert Diarizer(model=tmp_path).pipeline.resegmentation.fitted.phi.shape == (32,)
    assert demo_error(tmp_path) < 8
    tiny = (
        "training.scratch=true",
        "training.width=8",
        "training.batch=2",
        "training.loop.steps=1",
    )
    train("embedder", labelled, tmp_path, *tiny, model=tmp_path)
    assert Diarizer(model=tmp_path).pipeline.resegmentation.fitted is None


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.width=32", "add training.scratch=true"),
        ("training.fine_tuning=-1", "must be above 0"),
        ("training.loop.steps=0", "at least one step"),
        ("training.lop.steps=5", "did you mean training.loop.steps?"),
        ("training.least_gain=-1", "cannot be negative"),
        ("preset=paper", "was made with preset=default"),
        ("clustering=ahc", "has nothing to train"),
    ],
)
def test_a_setting_without_effect_is_refused(labelled, model, command, setting, message):
    (line,) = command(
        "train", "sharc", "--data", labelled, "--model", model, "--out", "m", setting
    ).lines
    assert message in line


def test_tuning_mends_a_bad_setting_and_keeps_a_named_one(labelled, command):
    def tune(out, *arguments):
        assert command("tune", "--data", labelled, "--out", out, *arguments).status == 0
        return ModelFolder.read(Path(out)).settings["clustering.threshold"]

    assert (
        tune(
            "bad",
            COMPACT,
            "clustering=ahc",
            "resegmentation=none",
            "clustering.threshold=0.2",
            "training.trials=2",
        )
        == 0.2
    )
    assert tune("good", "--model", "bad", "training.trials=12") > 1
    assert demo_error("good") < demo_error("bad") / 2


@pytest.mark.parametrize(("confusion", "price", "heard"), [(36, 0, 5), (0, 2.5, 1), (-36, 0.5, 9)])
def test_tuning_gives_up_only_a_hopeless_trial(confusion, price, heard):
    """Each recording is an hour, so a trial 1 point behind is hopeless after more than four."""
    scores = iter([Score(speech_seconds=3600, confusion_seconds=360 + confusion)] * 9)
    rise = _rise(scores, [Score(speech_seconds=3600, confusion_seconds=360)] * 9, price)
    assert (rise, 9 - len(list(scores))) == (pytest.approx(confusion / 36), heard)
