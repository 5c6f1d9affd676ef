"""Starting what diarizes a batch: models in this process, or on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from diarize.config import GROUPS, Config, parse_overrides
from diarize.corpus.batch import Engine
from diarize.diarizer import Diarizer


@contextmanager
def start_engine(
    settings: Sequence[str],
    *,
    model: Path | None = None,
    device: str | None = None,
    cluster: str | None = None,
    embedder: str | None = None,
) -> Iterator[Engine]:
    """`embedder` is the one behind earlier results, and takes the place of `embedding=auto`."""
    chosen = [each for each in settings if each != "embedding=auto"]
    if embedder in ("compact", "ecapa") and not model and _leaves_embedder_open(chosen):
        chosen.append(f"embedding={embedder}")
    if cluster is None:
        diarizer = Diarizer(*chosen, model=model, device=device)
        yield Engine(
            diarizer.pipeline.embedding.name, diarizer.blueprint.fingerprint, diarizer.batch
        )
        return

    from diarize.cluster.dispatch import Cluster
    from diarize.cluster.joining import connection

    with connection(cluster):
        diarizer = Diarizer(*chosen, model=model, device="cpu")  # `device` is the workers'
        workers = Cluster(
            diarizer, (device or parse_overrides(chosen).get("device", "auto")).lower()
        )
        name = diarizer.blueprint.fingerprint + ("" if workers.device == "cpu" else workers.device)
        yield Engine(diarizer.pipeline.embedding.name, name, workers.batch)


def _leaves_embedder_open(settings: list[str]) -> bool:
    groups = {key: value for key, value in parse_overrides(settings).items() if key in GROUPS}
    return "embedding" not in groups and Config.compose(groups).choices["embedding"] == "auto"
