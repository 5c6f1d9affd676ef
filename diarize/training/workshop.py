"""What every way of making a model shares: checked data, cached vectors, a loop, a model folder."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from diarize.building import Blueprint
from diarize.config import Config
from diarize.corpus.cache import Cache
from diarize.corpus.inputs import find_recordings
from diarize.errors import DataError, require
from diarize.files import file_digest, fingerprint
from diarize.model_writing import check_writable, write_model
from diarize.pipeline import Pipeline
from diarize.progress import Progress
from diarize.training.data import Labelled, hold_out, read_data, speech_hours
from diarize.training.examples import Example, Listener
from diarize.training.loop import CHECKPOINT, Outcome, Task
from diarize.training.team import Team, join_team

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workshop:
    blueprint: Blueprint
    data: list[Labelled]
    validation: list[Labelled] | None
    out: Path
    cache: Cache
    team: Team
    progress: Progress

    @property
    def config(self) -> Config:
        return self.blueprint.config

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.config.section("training")

    @property
    def is_anew(self) -> bool:
        """Whether the network starts from random weights."""
        published = self.config.choices["training"] == "sharc_paper"
        return self.settings.get("scratch", False) or (
            published and not self.config.values["clustering.weights"]
        )

    @property
    def margin(self) -> float:
        """The points by which the validation error must fall, since some fall comes by luck."""
        hours = speech_hours(self.split()[1])
        return 0.0 if self.is_anew else self.settings["least_gain"] / math.sqrt(hours)

    def split(self) -> tuple[list[Labelled], list[Labelled]]:
        """Training and validation recordings."""
        return (self.data, self.validation) if self.validation else hold_out(self.data)

    def examples(self, pipeline: Pipeline, recordings: list[Labelled]) -> list[Example]:
        given_speech = (
            self.settings["given_speech"] or self.config.choices["segmentation"] == "reference"
        )
        listen = Listener(pipeline, self.config, self.cache, given_speech)
        self.team.divide(recordings, lambda part: listen(list(part), self.progress))
        return listen(recordings, self.progress)

    def sounds(self, kind: str) -> list[Path]:
        """The files in the folder that the setting `kind` names, if it does."""
        folder = self.settings.get(kind)
        recordings, errors = find_recordings([Path(folder).expanduser()] if folder else [])
        for error in errors.values():
            raise error
        return [recording.path for recording in recordings]

    def seed(self) -> None:
        """Call before making a network, so that it starts the same in every run."""
        torch.manual_seed(self.settings["loop.seed"])

    def rate_share(self, anew: bool, of_new_network: Iterable[str]) -> float:
        """The share of the learning rate: all for a new network, a little for a trained one."""
        for key in (f"training.{name}" for name in of_new_network):
            require(
                anew or key not in self.blueprint.overrides,
                f"{key} is for a new network; add training.scratch=true",
            )
        width = self.settings["width"]
        require(width > 0 and width % 8 == 0, "training.width must be a multiple of 8")
        require(self.settings["fine_tuning"] > 0, "training.fine_tuning must be above 0")
        return 1.0 if anew else self.settings["fine_tuning"]

    def fit(self, task: Task) -> Outcome:
        loop, hardware = self.config.build("training.loop"), self.blueprint.hardware
        return loop.run(task, self._run_folder, self.team, hardware, self.progress, self.margin)

    def publish(self, pipeline: Pipeline, config: Config | None = None) -> None:
        if self.team.leads:
            write_model(self.out, config or self.config, pipeline)
            (self._run_folder / CHECKPOINT).unlink(missing_ok=True)

    @cached_property
    def run(self) -> str:
        """A name for all that decides the result, so that only the same run is ever resumed."""
        sets = [
            [(each.digest, each.reference.turns, each.regions.tolist()) for each in recordings]
            for recordings in (self.data, self.validation or [])
        ]
        sounds = [list(map(file_digest, self.sounds(kind))) for kind in ("rooms", "noise")]
        return fingerprint(self.blueprint.fingerprint, sets, sounds, self.team.size)[:12]

    @property
    def _run_folder(self) -> Path:
        return self.out / "runs" / self.run


@contextmanager
def open_workshop(
    blueprint: Blueprint, data: Path, validation: Path | None, out: Path, progress: Progress
) -> Iterator[Workshop]:
    config = blueprint.config
    if blueprint.folder and blueprint.folder.atlas:
        logger.warning("the new model has no domains; `diarize domains fit --model` adds them")
    require(
        config.values.get("training.least_gain", 0) >= 0, "training.least_gain cannot be negative"
    )
    if config.section("training.loop"):
        config.build("training.loop")  # which refuses bad settings before any long work
    with join_team(config.values["device"]) as team:
        cache = Cache.at(config.values["training.cache"])
        folders = [data, validation] if validation else [data]
        sets = read_data(folders, cache, progress)
        for folder, recordings in zip(folders, sets, strict=True):
            if not any(recording.reference.turns for recording in recordings):
                raise DataError(f"{folder}: its labels hold no speech; add labelled recordings")
        check_writable(out)
        # Settled once, so that neither another process nor a resumed run can mix two embedders.
        blueprint = team.share(lambda: blueprint.settled)
        workshop = Workshop(
            blueprint, sets[0], sets[1] if validation else None, out, cache, team, progress
        )
        for stopped in (file.parent for file in out.glob(f"runs/*/{CHECKPOINT}")):
            if team.leads and stopped.name != workshop.run:
                logger.warning(
                    "%s was stopped, and only its own data, settings and release go on with it",
                    stopped,
                )
        yield workshop
