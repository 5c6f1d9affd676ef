"""Build a mixed archive, find its domains, and measure on new voices what adapting gains."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from diarize.atlas import Placement, speech_frames
from diarize.cli.console import progress_bars
from diarize.corpus.inputs import find_recordings
from diarize.domains.adaptation import Adapter
from diarize.domains.archive import prepare
from diarize.domains.discovery import discover, divergence, speech_by_domain
from diarize.domains.samples import Sample, references_of, sample_of
from diarize.pipeline import Pipeline
from diarize.scoring import Score
from recipes import command
from recipes.domains.corpus import CONDITIONS, SECONDS, condition_of, write_corpus
from recipes.tables import add_row, start_table

SYSTEMS = {"classic": "preset=classic", "neural": "embedding=compact"}


@dataclass(frozen=True)
class Part:
    samples: list[Sample]
    conditions: np.ndarray
    placements: list[Placement]

    def of_condition(self, condition: int) -> list[Placement]:
        return [self.placements[each] for each in np.flatnonzero(self.conditions == condition)]


def find_domains(work: Path, domains: int, adapter: Adapter) -> tuple[Part, Part]:
    """The archive and the test set, placed in an atlas of the archive."""
    settings, parts, atlas = adapter.blueprint.config.section("training"), [], None
    for folder in ("archive", "test"):
        recordings, _ = find_recordings([work / folder])
        references = references_of(recordings)
        samples = [sample_of(each, SECONDS, references[each]) for each in recordings]
        frames = [speech_frames([each.audio()]) for each in samples]
        atlas = atlas or discover(frames, domains, settings["words"], settings["starts"])
        conditions = np.array([condition_of(each.name) for each in recordings])
        parts.append(Part(samples, conditions, list(map(atlas.place, frames))))
    return parts[0], parts[1]


def print_domains(archive: Part, test: Part, domains: int) -> None:
    counts = np.zeros((2, domains, len(CONDITIONS)), int)
    for table, part in zip(counts, (archive, test), strict=True):
        np.add.at(table, ([each.mixture.argmax() for each in part.placements], part.conditions), 1)
    print()
    start_table("Domain", *CONDITIONS)
    for domain, row in enumerate(counts[0]):
        add_row(domain, *row)
    purity = counts[:, range(domains), counts[0].argmax(1)].sum(1) / counts.sum((1, 2))
    divergences = [
        divergence(
            *(speech_by_domain(part.of_condition(each), domains) for part in (archive, test))
        )
        for each in range(len(CONDITIONS))
    ]
    print(f"\nPurity: {purity[0]:.2f} in the archive, {purity[1]:.2f} in the test set")
    print(f"KL divergence from archive to test set, mean of conditions: {np.mean(divergences):.3f}")
    print(
        f"Test recordings left to the pooled model: {sum(bool(p.doubt) for p in test.placements)}"
    )


def adaptations(
    adapter: Adapter, samples: Sequence[Sample], archive: Part, test: Part
) -> Iterator[tuple[str, Callable[[int], Pipeline]]]:
    """Each way of adapting, with the pipeline that it has for a test recording."""
    pooled = adapter.pooled(samples)
    # As with --domains 1: a second round helps by itself, and that is no merit of the domains.
    (single,) = pooled.routes(samples, np.ones((len(samples), 1)))
    yield "pooled", lambda _: single.pipeline
    true = pooled.routes(samples, np.eye(len(CONDITIONS))[archive.conditions])
    yield "true domains", lambda number: true[test.conditions[number]].pipeline
    found = pooled.routes(samples, np.array([each.mixture for each in archive.placements]))
    by_route = {None: pooled.pipeline} | {n: route.pipeline for n, route in enumerate(found)}
    yield "discovered domains", lambda number: by_route[test.placements[number].route]


def compare(adapter: Adapter, archive: Part, test: Part) -> None:
    def scores_of(pipeline_of: Callable[[int], Pipeline]) -> list[Score]:
        pairs = ((each, pipeline_of(number)) for number, each in enumerate(test.samples))
        return [each.labelled.score(own.attribute(each.voices(own))) for each, own in pairs]

    def report(name: str, scores: list[Score], change: str = "") -> None:
        groups = (np.flatnonzero(test.conditions == each) for each in range(len(CONDITIONS)))
        totals = [sum(scores), *(sum(scores[number] for number in group) for group in groups)]
        add_row(name, *(f"{total.der:.1f}" for total in totals), change)

    print()
    start_table("Model", "DER", *CONDITIONS, "Against pooled, %")
    report("as bundled", scores_of(lambda _: adapter.pipeline))
    for each in archive.samples:
        each.voices(adapter.pipeline)  # so that the copies without references share them
    bare = [replace(each, labelled=None) for each in archive.samples]
    for labels, samples in (("no references", bare), ("references", archive.samples)):
        pooled: list[Score] = []
        for name, pipeline_of in adaptations(adapter, samples, archive, test):
            scores = scores_of(pipeline_of)
            report(f"{name}, {labels}", scores, relative_change(pooled, scores) if pooled else "")
            pooled = pooled or scores


def relative_change(before: list[Score], after: list[Score]) -> str:
    """With a 95% interval from resampling recordings."""
    errors = np.array([[each.der * each.speech_seconds for each in run] for run in (before, after)])
    draws = np.random.default_rng(0).integers(len(before), size=(1000, len(before)))
    old, new = errors[:, np.vstack([np.arange(len(before)), draws])].sum(2)
    changes = 100 * (new / old - 1)
    low, high = np.percentile(changes[1:], [2.5, 97.5])
    return f"{changes[0]:+.1f} ({low:+.1f} to {high:+.1f})"


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    work: command.Work = Path("exp/domains"),
    domains: int = len(CONDITIONS),
    systems: Annotated[str, typer.Option(help="Any of classic and neural.")] = "classic,neural",
    archive_size: Annotated[int, typer.Option(help="Recordings of each condition.")] = 20,
    test_size: int = 20,
) -> None:
    write_corpus(data, work, {"archive": archive_size, "test": test_size})
    with progress_bars() as progress:
        adapters = {
            name: prepare(SYSTEMS[name], *(settings or []), progress=progress)
            for name in systems.split(",")
        }
        archive, test = find_domains(work, domains, next(iter(adapters.values())))
        print_domains(archive, test, domains)
        for name, adapter in adapters.items():
            print(f"\nThe {name} system:")
            compare(adapter, archive, test)


if __name__ == "__main__":
    command.run(main)
