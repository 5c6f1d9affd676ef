"""A model folder: `model.yaml` with every setting, and the weights of every stage beside it.

Version 2 adds domains: an atlas, and the settings and weights in which each domain differs.
A folder without domains is still written as version 1, so that earlier releases can open it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from diarize.errors import ModelError, SettingError

VERSION = 2
DESCRIPTION = "model.yaml"

FILE_SETTINGS = frozenset(
    {
        "segmentation.weights",
        "embedding.weights",
        "embedding.path",
        "clustering.weights",
        "resegmentation.plda",
    }
)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    embedder: str
    choices: dict[str, str]
    settings: dict[str, Any]
    atlas: str | None = None
    domains: tuple[dict[str, Any], ...] = ()

    @classmethod
    def read(cls, path: Path) -> "ModelFolder":
        """Only names and values are read, so a folder from elsewhere cannot run code."""
        file = path / DESCRIPTION
        if not file.is_file():
            raise ModelError(
                f"{file}: no such file; --model takes a folder from diarize train or tune"
            )
        try:
            stored = yaml.safe_load(file.read_bytes())
            if stored["version"] > VERSION:
                raise ModelError(f"{file} comes from a newer diarize; upgrade to use it")
            pooled = (stored["embedder"], dict(stored["choices"]), dict(stored["settings"]))
            if stored["version"] == 1:
                return cls(path, *pooled)
            return cls(path, *pooled, str(stored["atlas"]), tuple(map(dict, stored["domains"])))
        except (yaml.YAMLError, OSError, KeyError, TypeError, ValueError):
            raise ModelError(f"{file} does not describe a model; copy the folder again") from None

    @property
    def files(self) -> dict[str, Path]:
        return self.files_of(self.settings)

    @property
    def domain_files(self) -> list[Path]:
        own = {file for changes in self.domains for file in self.files_of(changes).values()}
        return [self.path / self.atlas, *sorted(own)] if self.atlas else []

    def files_of(self, settings: Mapping[str, Any]) -> dict[str, Path]:
        return {key: self.path / settings[key] for key in FILE_SETTINGS if settings.get(key)}

    def domain_changes(self, users: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Each domain's own settings, but for those that the user has set or replaced."""
        standing = self.overrides(users).keys() - users.keys()
        return [{key: each[key] for key in each if key in standing} for each in self.domains]

    def overrides(self, users: Mapping[str, Any]) -> dict[str, Any]:
        """The folder's settings under the user's. A stage that the user replaces loses its own."""
        users = {
            key: value for key, value in users.items() if (key, value) != ("embedding", "auto")
        }
        if users.get("preset", preset := self.choices.get("preset")) != preset:
            raise SettingError(
                f"{self.path} was made with preset={preset}; leave out --model or the preset"
            )
        # A trained embedder is no longer the one that it started as.
        standing = {**self.choices, "embedding": self.embedder.partition(":")[0]}
        replaced = {
            group for group, choice in standing.items() if users.get(group, choice) != choice
        }
        stored = {**self.choices, **self.settings, **self.files}
        return {
            key: value for key, value in stored.items() if key.split(".")[0] not in replaced
        } | users
