"""Recordings to a model folder with domains."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from diarize.atlas import Placement
from diarize.building import Blueprint
from diarize.config import Config, parse_overrides
from diarize.corpus.inputs import Recording
from diarize.corpus.own_files import check_own, write_own
from diarize.domains import report
from diarize.domains.adaptation import Adapter
from diarize.domains.discovery import discover
from diarize.domains.placing import OnError, heard
from diarize.domains.samples import Sample, references_of, sample_of
from diarize.errors import DataError, DiarizeError, require
from diarize.model_writing import check_writable, write_model
from diarize.pipeline import Pipeline
from diarize.progress import Progress, no_progress
from diarize.routing import Route, RoutedPipeline

REPORTS = "domains.csv", "domains.svg", "domains.txt"
_RECEIPT = ".domains"  # the digests of the reports, by which they are known to be ours


def _stop(error: DiarizeError) -> None:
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
    check_own((out / name for name in REPORTS), out / _RECEIPT)
    check_writable(out)

    frames = dict(heard(recordings, on_error, progress))
    atlas = discover(list(frames.values()), domains, values["words"], values["starts"], progress)
    placed = {each: atlas.place(frames.pop(each)) for each in list(frames)}

    chosen = dict(_choose(placed, adapter.blueprint.config, on_error))
    routes = (Route(adapter.pipeline, {}),) * domains
    start = adapter
    if len(chosen) >= values["fewest_recordings"]:
        samples = list(chosen.values())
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
    texts = (table, report.plot(by_name, domains), summary)
    write_own({out / name: text for name, text in zip(REPORTS, texts, strict=True)}, out / _RECEIPT)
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


def _choose(
    placed: Mapping[Recording, Placement], config: Config, on_error: OnError
) -> Iterator[tuple[Recording, Sample]]:
    """Of each domain at most so many: those with references first, and otherwise at random."""
    settings = config.section("training")
    takes_unlabelled = config.choices["segmentation"] != "gmm" or settings["unlabelled_gmms"]
    recordings, references = list(placed), references_of(list(placed))
    shuffled = (recordings[each] for each in np.random.default_rng(0).permutation(len(placed)))
    taken: Counter[int] = Counter()
    for recording in sorted(shuffled, key=lambda each: each not in references):
        if (domain := placed[recording].domain) is None or taken[domain] >= settings["recordings"]:
            continue
        try:
            sample = sample_of(recording, 60 * settings["minutes"], references.get(recording))
        except DataError as error:
            on_error(error)
            continue
        if sample.labelled or takes_unlabelled:
            taken[domain] += 1
            yield recording, sample


def _own_parts(route: Route, origin: Pipeline) -> str:
    models = (("segmentation", "GMMs"), ("resegmentation", "PLDA"))
    own = [
        name
        for stage, name in models
        if getattr(route.pipeline, stage) is not getattr(origin, stage)
    ]
    own += [f"{key}={value}" for key, value in route.changes.items()]
    return ", ".join(own)
