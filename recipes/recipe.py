"""The stages of a recipe: download → prepare → embed → train → tune → score."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from diarize.building import Blueprint
from diarize.corpus.cache import Cache
from diarize.errors import DiarizeError
from diarize.files import fingerprint
from diarize.model_folder import DESCRIPTION, ModelFolder
from diarize.progress import Progress
from diarize.training import trainers
from diarize.training.data import Labelled, read_data
from diarize.training.examples import Listener
from recipes.corpus import DEVELOPMENT, EVALUATION, SETS, TRAINING, Corpus, Entry
from recipes.evaluation import evaluate
from recipes.journal import Journal
from recipes.plan import Overrides, Plan, over_model
from recipes.preparation import prepare
from recipes.report import Report, Row
from recipes.systems import AHC, Regions, System

# Steps are told apart as if run so, since a run may move to other hardware without starting again.
_ANYWHERE = {"device": "cpu", "precision": "float32"}


@dataclass(frozen=True)
class Recipe:
    corpus: Corpus
    plan: Plan
    journal: Journal
    progress: Progress

    def download(self) -> None:
        self.journal.run(
            "download",
            lambda: self.corpus.download(self.progress),
            inputs=repr(self.corpus),
            outputs=self._corpus_files,
        )

    def prepare(self) -> None:
        self.journal.run(
            "prepare",
            lambda: prepare(self._sets, self._data, self.progress),
            inputs=self._content,
            outputs=lambda: [self._data],
        )

    def embed(self) -> None:
        for regions in Regions:
            # A baseline hears as every system does, and needs no trained model.
            overrides = self.plan.for_system(AHC, regions)
            sets = SETS if regions == self.plan.training_regions else (DEVELOPMENT, EVALUATION)
            self.journal.run(
                f"embed {regions}",
                partial(self._embed, overrides, regions, sets),
                inputs=self._inputs(Blueprint.of(overrides | _ANYWHERE)),
            )

    def train(self) -> None:
        start = None
        for trainer in self.plan.trainers:  # E2E-SHARC goes on from SHARC
            out = self._model(trainer)
            self._make_model(
                f"train {trainer}", trainer, self.plan.for_trainer(trainer), start, out
            )
            start = out

    def tune(self) -> None:
        for system, regions, name in self._rows:
            start = self._model(system.trainer) if system.trainer else None
            overrides = self.plan.for_trainer("tune", system, regions)
            self._make_model(f"tune {name}", "tune", overrides, start, self._model(name))

    def score(self) -> None:
        for _, regions, name in self._rows:
            model, out = self._model(name), self.journal.folder / "rttm" / name
            self.journal.run(
                f"score {name}",
                partial(self._score, model, regions, out),
                inputs=self.journal.steps[f"tune {name}"].outputs,  # redone with data or settings
                outputs=partial(out.glob, "*.rttm"),
            )

    def report(self) -> Path:
        steps = self.journal.steps
        rows = [
            Row(
                system.title,
                regions,
                model=f"models/{name}",
                settings=ModelFolder.read(self._model(name)).settings,
                development_der=steps[f"tune {name}"].result["after"],
                scores=steps[f"score {name}"].result,
            )
            for system, regions, name in self._rows
        ]
        return Report(self.corpus.description, self.plan, rows, steps).write(self.journal.folder)

    def _embed(self, overrides: Overrides, regions: Regions, sets: tuple[str, ...]) -> None:
        listen = self._listener(Blueprint.of(overrides), regions)
        for recordings in read_data(
            [self._data / name for name in sets], self._cache, self.progress
        ):
            listen(recordings, self.progress)

    def _make_model(
        self, step: str, trainer: str, overrides: Overrides, start: Path | None, out: Path
    ) -> None:
        data, validation = self._data / TRAINING, self._data / DEVELOPMENT
        settings = over_model(overrides) if start else overrides

        def work() -> dict[str, Any]:
            outcome = trainers.train(
                trainer,
                validation if trainer == "tune" else data,
                out,
                *(f"{key}={value}" for key, value in settings.items()),
                model=start,
                validation=None if trainer == "tune" else validation,
                progress=self.progress,
            )
            return asdict(outcome)

        inputs = self._inputs(trainers.blueprint_for(trainer, settings | _ANYWHERE, start))
        self.journal.run(step, work, inputs, lambda: _model_files(out))

    def _score(self, model: Path, regions: Regions, out: Path) -> dict[str, dict[str, float]]:
        listen = self._listener(Blueprint.of(self._run_settings, model), regions)
        return evaluate(
            listen.pipeline, listen(self._evaluation, self.progress), out, self.progress
        )

    def _listener(self, blueprint: Blueprint, regions: Regions) -> Listener:
        given_speech = regions == Regions.REFERENCE
        return Listener(blueprint.build(), blueprint.config, self._cache, given_speech)

    def _inputs(self, blueprint: Blueprint) -> object:
        """All that decides a step's result, such as which settings tuning must leave alone."""
        precision = self.plan.pipeline.get("precision")
        return self._content, blueprint.fingerprint, sorted(blueprint.overrides), precision

    def _corpus_files(self) -> list[Path]:
        try:
            return [entry.audio for entries in self.corpus.sets().values() for entry in entries]
        except DiarizeError:
            return []  # references were lost, so the download has to run again

    def _model(self, name: str) -> Path:
        return self.journal.folder / "models" / name

    @property
    def _data(self) -> Path:
        return self.journal.folder / "data"

    @property
    def _rows(self) -> list[tuple[System, Regions, str]]:
        pairs = product(Regions, self.plan.systems)
        return [(system, regions, f"{system.name}-{regions}") for regions, system in pairs]

    @property
    def _run_settings(self) -> Overrides:
        return {k: v for k, v in self.plan.pipeline.items() if k in ("device", "precision")}

    @cached_property
    def _sets(self) -> dict[str, list[Entry]]:
        return self.corpus.sets()

    @cached_property
    def _content(self) -> str:
        """The labels and audio, but not their paths, so that moving them retrains nothing."""
        labels = {
            name: [(entry.name, entry.region, entry.reference.turns) for entry in entries]
            for name, entries in self._sets.items()
        }
        return fingerprint(labels, self.journal.steps["download"].outputs)

    @cached_property
    def _cache(self) -> Cache:
        return Cache.at(self.plan.training["training.cache"])

    @cached_property
    def _evaluation(self) -> list[Labelled]:
        return read_data([self._data / EVALUATION], self._cache, self.progress)[0]


def _model_files(model: Path) -> list[Path]:
    """Without the curves and checkpoints, which a user may delete."""
    return [model / DESCRIPTION, *model.glob("*.safetensors"), *model.glob("*.onnx")]
