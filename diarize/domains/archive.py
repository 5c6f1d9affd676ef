"""Recordings to a model folder with domains, and new recordings to their places in one."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from diarize.arrays import Floats
from diarize.atlas import Atlas, Placement, speech_frames
from diarize.audio import decode
from diarize.building import Blueprint
from diarize.config import parse_overrides
from diarize.corpus.inputs import Recording
from diarize.domains import report
from diarize.domains.adaptation import Adapter
from diarize.domains.discovery import discover
from diarize.domains.samples import references_of, sample_of
from diarize.errors import AudioError, ModelError, OutputError, require
from diarize.files import file_digest, write_atomically
from diarize.model_folder import ModelFolder
from diarize.model_writing import check_writable, write_model
from diarize.pipeline import Pipeline
from diarize.progress import Progress, no_progress, tracked
from diarize.routing import Route, RoutedPipeline

REPORTS = TABLE, PLOT, SUMMARY = "domains.csv", "domains.svg", "domains.txt"
_RECEIPT = ".domains"  # the digests of the reports, by which they are known to be ours

OnError = Callable[[AudioError], None]


def _stop(error: AudioError) -> None:
    raise error


def fit_domains(
    recordings: list[Recording],
    domains: int,
    out: Path,
    *settings: str,
    model: Path | None = None,
    on_error: OnError = _stop,
    progress: Progress = no_progress,
) -> str:
    """Write the model folder and its reports, and give the summary."""
    require(domains >= 1, f"the number of domains must be 1 or more, not {domains}")
    require(
        domains <= len(recordings),
        f"{domains} domains need as many recordings, and there are {len(recordings)}; "
        "ask for fewer domains or add recordings",
    )
    adapter = prepare(*settings, model=model, progress=progress)
    values = adapter.blueprint.config.section("training")
    _check_ours(out)
    check_writable(out)
    references = references_of(recordings)

    frames = dict(_heard(recordings, on_error, progress))
    atlas = discover(list(frames.values()), domains, values["words"], values["starts"], progress)
    placed = {each: atlas.place(frames.pop(each)) for each in list(frames)}

    chosen = _choose(placed, set(references), values["recordings"])
    routes = (Route(adapter.pipeline, {}),) * domains
    start = adapter
    if len(chosen) >= values["fewest_recordings"]:
        seconds = 60 * values["minutes"]
        samples = [sample_of(each, seconds, references.get(each)) for each in chosen]
        adapter = adapter.pooled(samples)
        routes = adapter.routes(samples, np.array([placed[each].mixture for each in chosen]))
    pooled = adapter.pipeline
    write_model(out, adapter.blueprint.config, RoutedPipeline.of(pooled, atlas, routes))

    by_name = {recording.name: placement for recording, placement in placed.items()}
    tuned = adapter.blueprint.config.values.items() - start.blueprint.config.values.items()
    own = [_own_parts(route, pooled) for route in routes]
    summary = report.summary(
        by_name, own, _own_parts(Route(pooled, dict(sorted(tuned))), start.pipeline)
    )
    table = "".join(report.table(by_name.items(), domains))
    _write_reports(out, {TABLE: table, PLOT: report.plot(by_name, domains), SUMMARY: summary})
    return summary


def prepare(*settings: str, model: Path | None = None, progress: Progress = no_progress) -> Adapter:
    """The pipeline to start from. Bad settings are refused here, before any long work."""
    overrides = parse_overrides(settings)
    require("training" not in overrides, "the command chooses the trainer; leave out training=")
    blueprint = Blueprint.of({**overrides, "training": "domains"}, model)
    values = blueprint.config.section("training")
    for name, least in (("words", 2), ("starts", 1), ("recordings", 0), ("fewest_recordings", 1)):
        require(values[name] >= least, f"training.{name} must be at least {least}")
    require(0.1 <= values["minutes"] <= 30, "training.minutes must be from 0.1 to 30")
    require(values["relevance"] > 0, "training.relevance must be above 0")
    require(
        blueprint.config.choices["segmentation"] != "reference",
        "fit with another segmentation, and name segmentation=reference in diarize run",
    )
    pipeline = blueprint.build()
    return Adapter(blueprint.settled, pipeline, progress)


def read_atlas(model: Path) -> Atlas:
    if not (name := ModelFolder.read(model).atlas):
        raise ModelError(f"{model} has no domains; give a folder from diarize domains fit")
    return Atlas.read(model / name)


def place(
    recordings: Sequence[Recording],
    atlas: Atlas,
    on_error: OnError = _stop,
    progress: Progress = no_progress,
) -> Iterator[tuple[Recording, Placement]]:
    return ((each, atlas.place(frames)) for each, frames in _heard(recordings, on_error, progress))


def _heard(
    recordings: Sequence[Recording], on_error: OnError, progress: Progress
) -> Iterator[tuple[Recording, Floats]]:
    for recording in tracked(recordings, "listening", progress):
        try:
            yield recording, speech_frames(decode(recording.path))
        except AudioError as error:
            on_error(error)


def _choose(
    placed: Mapping[Recording, Placement], labelled: set[Recording], most: int
) -> list[Recording]:
    """Of each domain at most so many: those with references first, and otherwise at random."""
    recordings = list(placed)
    shuffled = (recordings[each] for each in np.random.default_rng(0).permutation(len(placed)))
    by_domain: dict[int, list[Recording]] = {}
    for recording in sorted(shuffled, key=lambda each: each not in labelled):
        if (domain := placed[recording].domain) is not None:
            by_domain.setdefault(domain, []).append(recording)
    return [recording for group in by_domain.values() for recording in group[:most]]


def _own_parts(route: Route, origin: Pipeline) -> str:
    models = (("segmentation", "GMMs"), ("resegmentation", "PLDA"))
    own = [
        name
        for stage, name in models
        if getattr(route.pipeline, stage) is not getattr(origin, stage)
    ]
    own += [f"{key}={value}" for key, value in route.changes.items()]
    return ", ".join(own)


def _check_ours(out: Path) -> list[str]:
    """The digests of the reports that are there, none of which may be the user's."""
    ours = (out / _RECEIPT).read_text("ascii", "replace") if (out / _RECEIPT).is_file() else ""
    standing = {out / name: file_digest(out / name) for name in REPORTS if (out / name).exists()}
    for file, digest in standing.items():
        if digest not in ours:
            raise OutputError(
                f"{file} was not written by diarize, or has been edited since; "
                "move it or choose another --out"
            )
    return list(standing.values())


def _write_reports(out: Path, texts: Mapping[str, str]) -> None:
    contents = {name: text.encode(errors="replace") for name, text in texts.items()}
    # The receipt goes first and lists both versions, so a kill in between disowns nothing.
    digests = _check_ours(out) + [hashlib.sha256(each).hexdigest() for each in contents.values()]
    write_atomically(out / _RECEIPT, "\n".join(digests).encode())
    for name, content in contents.items():
        write_atomically(out / name, content)
