"""All that a stopped run needs to go on, in one file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn
from torch.optim import Optimizer

from diarize.files import write_atomically
from diarize.weights.storage import pack_weights, read_weights

Tensors = dict[str, Tensor]


@dataclass
class Checkpoint:
    step: int
    first_error: float
    best_error: float
    best: Tensors
    latest: Tensors
    moments: Tensors  # the optimizer's, as `parameter number/name`

    @classmethod
    def first(cls, task: nn.Module, error: float) -> "Checkpoint":
        return cls(0, error, error, _copy(task), _copy(task), {})

    @classmethod
    def read(cls, file: Path) -> "Checkpoint":
        tensors, details = read_weights(file, "checkpoint")
        parts: dict[str, Tensors] = {"best": {}, "latest": {}, "moments": {}}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        return cls(**details, best=parts["best"], latest=parts["latest"], moments=parts["moments"])

    def restore(self, task: nn.Module, optimizer: Optimizer) -> None:
        task.load_state_dict(self.latest)
        state: dict[int, Tensors] = defaultdict(dict)
        for key, tensor in self.moments.items():
            number, name = key.split("/")
            state[int(number)][name] = tensor
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})

    def consider(self, task: nn.Module, error: float, margin: float) -> None:
        if error < min(self.best_error, self.first_error - margin):
            self.best, self.best_error = _copy(task), error

    def write(self, file: Path, step: int, task: nn.Module, optimizer: Optimizer) -> None:
        state = optimizer.state_dict()["state"]
        moments = {
            f"{number}/{name}": t for number, own in state.items() for name, t in own.items()
        }
        parts = {"best": self.best, "latest": task.state_dict(), "moments": moments}
        tensors = {f"{part}/{name}": t for part, own in parts.items() for name, t in own.items()}
        errors = {"first_error": self.first_error, "best_error": self.best_error}
        write_atomically(file, pack_weights("checkpoint", tensors, step=step, **errors))


def _copy(task: nn.Module) -> Tensors:
    return {name: tensor.to("cpu", copy=True) for name, tensor in task.state_dict().items()}
