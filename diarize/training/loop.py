"""The one training loop: seeded, resumable, and the same in one process as under `torchrun`."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from diarize.errors import ModelError, require
from diarize.hardware import Hardware
from diarize.progress import Progress, no_progress
from diarize.training.checkpoint import Checkpoint
from diarize.training.team import Team

logger = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.safetensors"
_CHECKPOINT_EVERY = 30.0  # seconds
_LARGEST_GRADIENT = 1.0


class Task(nn.Module, ABC):
    """What is to be learnt. Nothing outside its state dictionary may change from step to step."""

    measure: str  # the name of what `validate` gives

    @abstractmethod
    def forward(self, random: Generator, done: float) -> dict[str, Tensor]:
        """The named losses of a batch drawn with `random`, a share `done` into the run."""

    @abstractmethod
    def validate(self) -> float:
        """An error on held-out data."""

    @abstractmethod
    def rates(self) -> Iterable[tuple[nn.Module, float]]:
        """The parts that learn, each with its share of the learning rate."""


@dataclass(frozen=True)
class Outcome:
    measure: str
    before: float
    after: float  # of the model that is kept

    @property
    def is_gain(self) -> bool:
        return self.after < self.before


@dataclass(frozen=True)
class Loop:
    steps: int
    validations: int
    optimizer: str
    rate: float
    warm_up: float
    weight_decay: float
    seed: int

    def __post_init__(self) -> None:
        require(
            min(self.steps, self.validations) >= 1,
            "training needs at least one step and one validation",
        )
        require(self.optimizer in ("adamw", "sgd"), "the optimizer must be adamw or sgd")
        require(
            min(self.rate, self.warm_up, self.weight_decay, self.seed) >= 0,
            "the rate, warm-up, weight decay and seed of training cannot be negative",
        )

    def run(
        self,
        task: Task,
        folder: Path,
        team: Team,
        hardware: Hardware,
        progress: Progress = no_progress,
        margin: float = 0.0,
    ) -> Outcome:
        """Train, or go on from the checkpoint in `folder`, and leave `task` at its best.

        That is its start unless the error falls by more than `margin`.
        """
        optimizer = self._optimizer(task.to(hardware.device))
        file = folder / CHECKPOINT
        state = team.share(lambda: Checkpoint.read(file) if file.exists() else self._start(task))
        if state.step and team.leads:
            logger.warning("going on from step %d of a stopped run", state.step)
        state.restore(task, optimizer)
        shared_task = team.wrap(task)
        validating = {
            math.ceil(self.steps * (n + 1) / self.validations) for n in range(self.validations)
        }
        first_unlogged = state.step + 1 if state.step else 0
        curves = SummaryWriter(folder, purge_step=first_unlogged) if team.leads else None
        if curves and state.step == 0:
            curves.add_scalar(f"validation/{task.measure}", state.first_error, 0)
        saved = time.monotonic()
        for step in range(state.step + 1, self.steps + 1):
            progress("training", step, self.steps)
            with hardware.repeatable():
                losses = self._step(shared_task.train(), optimizer, step, team.rank)
            if curves is None:
                continue
            for name, loss in losses.items():
                curves.add_scalar(f"loss/{name}", loss, step)
            if step in validating:
                error = task.eval().validate()
                curves.add_scalar(f"validation/{task.measure}", error, step)
                state.consider(task, error, margin)
            if step in validating or time.monotonic() > saved + _CHECKPOINT_EVERY:
                curves.flush()
                state.write(file, step, task, optimizer)
                saved = time.monotonic()
        if curves:
            curves.close()
        state = team.share(lambda: state)  # only the leader has validated
        task.eval().load_state_dict(state.best)
        return Outcome(task.measure, state.first_error, state.best_error)

    def _start(self, task: Task) -> Checkpoint:
        return Checkpoint.first(task, task.eval().validate())

    def _optimizer(self, task: Task) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": part.parameters(), "share": share} for part, share in task.rates()
        ]
        if self.optimizer == "sgd":
            return torch.optim.SGD(groups, self.rate, momentum=0.9, weight_decay=self.weight_decay)
        return torch.optim.AdamW(groups, self.rate, weight_decay=self.weight_decay)

    def _step(
        self, task: nn.Module, optimizer: torch.optim.Optimizer, step: int, rank: int
    ) -> dict[str, float]:
        done = (step - 1) / self.steps
        rate = (
            self.rate
            * min(1, step / (1 + self.warm_up * self.steps))
            * (1 + math.cos(math.pi * done))
            / 2
        )
        for group in optimizer.param_groups:
            group["lr"] = rate * group["share"]
        # All randomness follows from the step's number, so a resumed run needs no stored generator.
        random = np.random.default_rng([self.seed, step, rank])
        torch.manual_seed(random.integers(1 << 62))
        losses = task(random, done)
        optimizer.zero_grad()
        torch.stack([*losses.values()]).sum().backward()
        if not nn.utils.clip_grad_norm_(task.parameters(), _LARGEST_GRADIENT).isfinite():
            raise ModelError(f"training diverged at step {step}; lower training.loop.rate")
        optimizer.step()
        return {name: loss.item() for name, loss in losses.items()}
