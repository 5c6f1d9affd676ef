"""From what a user asks for to a pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from diarize.config import Config
from diarize.errors import ModelError
from diarize.files import file_digest, fingerprint
from diarize.hardware import Hardware, choose_hardware
from diarize.model_folder import FILE_SETTINGS, ModelFolder
from diarize.pipeline import Pipeline
from diarize.routing import Route, RoutedPipeline
from diarize.weights import BUNDLED

# Those that need no model come first, so that a mistaken setting is refused at once.
_STAGES = (
    "cutting",
    "assembly",
    "resegmentation",
    "review",
    "clustering",
    "segmentation",
    "embedding",
)


@dataclass(frozen=True)
class Blueprint:
    config: Config
    overrides: Mapping[str, Any]  # what the user set
    folder: ModelFolder | None

    @classmethod
    def of(cls, overrides: Mapping[str, Any], model: Path | None = None) -> "Blueprint":
        folder = ModelFolder.read(model) if model else None
        config = Config.compose(folder.overrides(overrides) if folder else overrides)
        return cls(config, overrides, folder)

    @cached_property
    def settled(self) -> "Blueprint":
        """With an embedder in place of `auto`, which may download one."""
        if self.config.choices["embedding"] != "auto":
            return self
        named = {**self.overrides, "embedding": self.config.build("embedding")}
        return self.of(named, self.folder.path if self.folder else None)

    @property
    def hardware(self) -> Hardware:
        return choose_hardware(self.config.values["device"], self.config.values["precision"])

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every choice and value, with files by name: where they lie is nobody else's business."""
        files = {key: path.name for key, path in self._files.items()}
        return {**self.config.choices, **self.config.settings, **files}

    @property
    def fingerprint(self) -> str:
        """A name for the settings and weights, which changes whenever a result could."""
        files = {key: file_digest(path) for key, path in self._files.items()}
        values = {**self.config.values, **files} | {"device": self.hardware, "training.cache": None}
        if self.folder and self.folder.atlas:
            weights = map(file_digest, self.folder.domain_files)
            values["domains"] = (self.folder.domain_changes(self.overrides), *weights)
        return fingerprint(values, [file_digest(path) for path in BUNDLED])

    @property
    def _files(self) -> dict[str, Path]:
        given = {key: self.config.values.get(key) for key in FILE_SETTINGS}
        paths = {key: Path(value).expanduser() for key, value in given.items() if value}
        return {key: path for key, path in paths.items() if path.is_file()}

    def stage(self, name: str) -> Any:
        config = self.settled.config if name == "embedding" else self.config
        return config.build(name, self.hardware)

    def build(self, **given: Any) -> Pipeline:
        """Build every stage that is not `given`."""
        missing = (name for name in _STAGES if name not in given)
        pipeline = Pipeline(**{name: self.stage(name) for name in missing}, **given)
        if self.folder and self.folder.embedder != pipeline.embedding.name:
            raise ModelError(
                f"{self.folder.path} was made for the embedder {self.folder.embedder}, "
                f"not {pipeline.embedding.name}; leave out the embedding settings"
            )
        return pipeline

    def rebuild(self, pipeline: Pipeline, changes: Mapping[str, Any]) -> Pipeline:
        """Build again, with changed settings, just the stages that those belong to."""
        changed = replace(self, config=self.config.changed(changes))
        stages = {key.split(".")[0] for key in changes}
        return replace(pipeline, **{name: changed.stage(name) for name in stages})

    def with_routes(self, pooled: Pipeline) -> Pipeline:
        """With a pipeline for each domain, if the model folder has domains."""
        if not (self.folder and self.folder.atlas):
            return pooled
        from diarize.atlas import Atlas  # which other models need not wait for

        atlas = Atlas.read(self.folder.path / self.folder.atlas)
        routes = tuple(
            Route(self.rebuild(pooled, {**changes, **self.folder.files_of(changes)}), changes)
            for changes in self.folder.domain_changes(self.overrides)
        )
        if len(routes) != len(atlas.topics):
            raise ModelError(f"{self.folder.path} lists other domains than it holds; copy it again")
        return RoutedPipeline.of(pooled, atlas, routes)
