"""From the user's settings to those of each step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from diarize.config import Config, parse_overrides
from diarize.errors import require
from diarize.model_folder import FILE_SETTINGS
from diarize.training.trainers import blueprint_for
from recipes.corpus import Corpus
from recipes.systems import SHARC_VBX, SYSTEMS, Regions, System

Overrides = dict[str, str]

TRAINERS = ("sharc", "e2e", "tune")
_THE_RECIPES_OWN = ("clustering", "resegmentation", "training", "training.given_speech")


@dataclass(frozen=True)
class Plan:
    pipeline: Overrides
    training: Overrides  # `training.KEY` for every trainer that has it, `sharc.KEY` for one

    @classmethod
    def of(cls, corpus: Corpus, settings: Iterable[str], cache: Path) -> "Plan":
        """Refuses an unknown or contradictory setting, before any long work."""
        users = parse_overrides(settings)
        # The evaluation set will judge, so any gain in development may stand.
        usual = {"training.cache": str(cache), "training.least_gain": "0"}
        given = usual | corpus.settings(users.get("preset", "")) | users
        training = {k: v for k, v in given.items() if _group(k) in ("training", *TRAINERS)}
        plan = cls({k: v for k, v in given.items() if k not in training}, training)
        plan._check()
        return plan

    @property
    def preset(self) -> str:
        return self.pipeline.get("preset", "default")

    @property
    def systems(self) -> list[System]:
        """An ONNX embedder cannot be trained, so it has no E2E-SHARC."""
        frozen = self.pipeline["embedding"] == "onnx"
        return [system for system in SYSTEMS if not (frozen and system.trainer == "e2e")]

    @property
    def trainers(self) -> list[str]:
        return list(dict.fromkeys(system.trainer for system in self.systems if system.trainer))

    @property
    def training_regions(self) -> Regions:
        return Regions.REFERENCE if self.preset == "paper" else Regions.AUTOMATIC

    def for_system(self, system: System, regions: Regions) -> Overrides:
        """The settings of the pipeline, less those of the stages that this one replaces."""
        choices = {} if system.trainer else {"clustering": system.name}
        if not system.vbx:
            choices["resegmentation"] = "none"
        if self.preset == "paper" and regions == Regions.REFERENCE:
            choices["segmentation"] = "reference"
        kept = {k: v for k, v in self.pipeline.items() if _group(k) not in choices}
        # Named outright, since a model trained with `reference` would otherwise keep it.
        usual = _defaults("tune", self.preset).choices["segmentation"]
        return {"segmentation": usual} | kept | choices

    def for_trainer(
        self, trainer: str, system: System = SHARC_VBX, regions: Regions | None = None
    ) -> Overrides:
        regions = regions or self.training_regions
        known = _defaults(trainer, self.preset).settings
        own = {
            f"training.{key.partition('.')[2]}": value
            for key, value in self.training.items()
            if _group(key) == trainer
        }
        return {
            **self.for_system(system, regions),
            **{key: value for key, value in self.training.items() if key in known},
            **own,
            "training.given_speech": str(regions == Regions.REFERENCE),
        }

    def _check(self) -> None:
        for key in _THE_RECIPES_OWN:
            require(
                key not in self.pipeline | self.training, f"the recipe sets {key}; leave it out"
            )
        require(
            self.pipeline.get("segmentation") != "reference",
            "the recipe scores reference speech regions anyway; leave out segmentation=reference",
        )
        require(
            self.pipeline["embedding"] != "auto",
            "a recipe names its embedder; choose --embedding ecapa, compact or onnx",
        )
        require(
            Config.compose(self.pipeline).choices["clustering"].startswith("sharc"),
            f"preset={self.preset} has no SHARC to train; choose default or paper",
        )
        configs = [blueprint_for(each, self.for_trainer(each)).config for each in TRAINERS]
        for key, value in self.training.items():
            if _group(key) == "training" and not any(key in each.settings for each in configs):
                configs[0].changed({key: value})  # raises, with the nearest known key


def over_model(overrides: Mapping[str, str]) -> Overrides:
    """Leave out the user's embedder and weights, where a trained model has its own."""
    trained = FILE_SETTINGS - {"segmentation.weights"} | {"embedding"}
    return {key: value for key, value in overrides.items() if key not in trained}


def _group(key: str) -> str:
    return key.partition(".")[0]


@cache
def _defaults(trainer: str, preset: str) -> Config:
    return blueprint_for(trainer, {"preset": preset}).config
