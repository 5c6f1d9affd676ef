"""Simulate archives from a folder of open data, and print the tables of the pages on linking."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from diarize.cli.console import progress_bars
from diarize.engines import start_engine
from recipes import command
from recipes.linking.accuracy import ENROLMENT, LINKING, enrolment, linking
from recipes.linking.archives import SIZES, write_archives
from recipes.linking.comparison import KS, Nodes, Outcome, Row, compare, sensitivity
from recipes.linking.heard import Heard
from recipes.linking.plot import plot
from recipes.tables import format_table


def hear(work: Path, split: str, kinds: Iterable[str], *settings: str) -> dict[str, Heard]:
    with start_engine(settings) as engine, progress_bars() as progress:
        out = work / f"{split}-{engine.embedder.partition(':')[0]}"
        return {kind: Heard.of(work / split / kind, out / kind, engine, progress) for kind in kinds}


def table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    print(format_table(headings, rows), end="\n\n", flush=True)


def report_accuracy(by_embedder: dict[str, dict[str, Heard]]) -> None:
    runs = {
        **{kind: (kind, {}) for kind in SIZES if kind != "samples"},
        "mixed, one recording at a time": ("mixed", {"at_a_time": 1}),
        "mixed, `linking=ahc`": ("mixed", {"settings": ["linking=ahc"]}),
        "mixed, `linking=mcl`": ("mixed", {"settings": ["linking=mcl"]}),
    }
    table(
        ["Archive", "Embedder", *LINKING],
        (
            [run, embedder, *linking(heard[kind], **options)]
            for run, (kind, options) in runs.items()
            for embedder, heard in by_embedder.items()
        ),
    )
    table(
        ["Index", "Embedder", *ENROLMENT],
        (
            [index, embedder, *enrolment(heard["samples"], heard["mixed"], together)]
            for index, together in (("All samples", True), ("One sample", False))
            for embedder, heard in by_embedder.items()
        ),
    )


def report_comparison(rows: Sequence[Row]) -> None:
    def cell(outcome: Outcome) -> str:
        return f"{outcome.error:.1f}" + (f" ({outcome.setting:g})" if outcome.setting else "")

    at_10 = KS.index(10)
    table(
        [
            "Method",
            "Graph",
            *(f"K = {k}" for k in KS),
            "Optimal pairing, K = 10",
            "Clusters, K = 10",
        ],
        (
            [method, graph, *map(cell, found), f"{found[at_10].optimal:.1f}", found[at_10].clusters]
            for method, graph, found in rows
        ),
    )


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    onnx: Annotated[Path | None, typer.Option(help="A second embedder to report on.")] = None,
    work: Path = Path("exp/linking"),
    image: Path = Path("docs/images/linking-methods.png"),
) -> None:
    logging.getLogger("diarize.linking").setLevel(logging.ERROR)
    for split in ("tuning", "report"):
        write_archives(data, work / split, tuning=split == "tuning")
    heard = {"compact": hear(work, "report", SIZES, "embedding=compact")}
    if onnx:
        heard[onnx.stem] = hear(work, "report", SIZES, "embedding=onnx", f"embedding.path={onnx}")
    report_accuracy(heard)

    tuning = Nodes.of(hear(work, "tuning", ["mixed"], "embedding=compact")["mixed"])
    report = Nodes.of(heard["compact"]["mixed"])
    print(f"{len(report.truth)} speakers found, who are {report.truth.max() + 1} people\n")
    rows = list(compare(tuning, report))
    report_comparison(rows)
    print(*sensitivity(report, 5), sep="\n")
    plot(rows, image)


if __name__ == "__main__":
    command.run(main)
