"""The outcome of a recipe, as Markdown for people and JSON for programs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from diarize.files import write_atomically
from recipes.corpus import Description
from recipes.journal import Step
from recipes.plan import Plan
from recipes.systems import PROTOCOLS, Regions
from recipes.tables import format_table

JSON_VERSION = 1

_PROTOCOLS = (
    "Full has no collar and scores overlap. Fair leaves out 0.25 s on each side of every reference "
    "boundary. Forgiving leaves out overlap too. Every row, baselines included, was tuned on the "
    "development data under the full protocol."
)
_PUBLISHED = (
    "The published figure is that of SHARC's authors, with their own embedder; it was not measured "
    "here. Its protocol is inferred from their released recipes: reference speech regions and "
    "forgiving scoring. Compare it with no other column."
)


@dataclass(frozen=True)
class Row:
    system: str
    speech_regions: Regions
    model: str
    settings: Mapping[str, Any]  # as tuned
    development_der: float
    scores: Mapping[str, Mapping[str, float]]  # by protocol


@dataclass(frozen=True)
class Report:
    corpus: Description
    plan: Plan
    rows: Sequence[Row]
    steps: Mapping[str, Step]

    def write(self, folder: Path) -> Path:
        write_atomically(folder / "report.json", json.dumps(self._data(), indent=2).encode())
        write_atomically(folder / "report.md", ("\n\n".join(self._blocks()) + "\n").encode())
        return folder / "report.md"

    def _data(self) -> dict[str, Any]:
        return {
            "version": JSON_VERSION,
            "corpus": self.corpus.title,
            "notes": self._notes(),
            "settings": self.plan.pipeline | self.plan.training,
            "sets": self.steps["prepare"].result,
            "protocols": [asdict(protocol) for protocol in PROTOCOLS],
            "training": {each: self.steps[f"train {each}"].result for each in self.plan.trainers},
            "results": [asdict(row) for row in self.rows],
            "published": [
                {
                    "system": system,
                    "speech_regions": Regions.REFERENCE,
                    "protocol": "forgiving",
                    "protocol_inferred": True,
                    "der": der,
                }
                for system, der in self.corpus.published.items()
            ],
            "steps": {
                name: {key: getattr(step, key) for key in ("seconds", "cpu_seconds", "peak_bytes")}
                for name, step in self.steps.items()
            },
        }

    def _blocks(self) -> Iterator[str]:
        yield f"# {self.corpus.title}"
        yield "\n".join(f"- {note}" for note in self._notes())
        yield f"Settings: `{' '.join(f'{k}={v}' for k, v in self.plan.pipeline.items())}`"
        yield format_table(
            ["Set", "Recordings", "Hours"],
            (
                [name, str(size["recordings"]), f"{size['hours']:.2f}"]
                for name, size in self.steps["prepare"].result.items()
            ),
        )
        yield "## DER % on the evaluation set"
        yield _PROTOCOLS
        for regions in Regions:
            yield f"### With {regions} speech regions"
            yield from self._errors(regions)
        yield "## Time and memory"
        yield format_table(
            ["Step", "Seconds", "CPU seconds", "Peak memory, MB"],
            (
                [n, f"{s.seconds:.1f}", f"{s.cpu_seconds:.1f}", f"{s.peak_bytes / 1e6:.0f}"]
                for n, s in self.steps.items()
            ),
        )

    def _errors(self, regions: Regions) -> Iterator[str]:
        published = self.corpus.published if regions == Regions.REFERENCE else {}
        headings = ["System", *(protocol.name.capitalize() for protocol in PROTOCOLS)]
        lines = {
            row.system: [row.system, *(f"{row.scores[p.name]['der']:.2f}" for p in PROTOCOLS)]
            for row in self.rows
            if row.speech_regions == regions
        }
        if published:
            headings.append("Published, forgiving")
            for system, cells in lines.items():
                cells.append(f"{published[system]:.2f}" if system in published else "")
        yield format_table(headings, lines.values())
        if published:
            yield _PUBLISHED

    def _notes(self) -> list[str]:
        notes = list(self.corpus.notes)
        for name, size in self.steps["prepare"].result.items():
            if size["shortened"]:
                notes.append(
                    f"The audio of {', '.join(size['shortened'])} ({name}) ends early, "
                    "and the reference was cut there."
                )
        for trainer in self.plan.trainers:
            outcome = self.steps[f"train {trainer}"].result
            before, after = outcome["before"], outcome["after"]
            notes.append(
                f"Training `{trainer}` took the development DER from {before:.2f}% to {after:.2f}%."
                if after < before
                else f"Training `{trainer}` did not lower the development DER of {before:.2f}%, "
                "so its rows have the weights that it started from."
            )
        if "e2e" not in self.plan.trainers:
            notes.append("There is no E2E-SHARC, because an ONNX embedder cannot be trained.")
        return notes
