"""Where the networks run, and in what precision."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import torch
from torch import Tensor

from diarize.errors import SettingError, require

_PRECISIONS = ("auto", "float32", "int8")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool = False
    int8: bool = False  # for the embedder, where there is no bfloat16

    def autocast(self) -> torch.autocast:
        """Reduced precision, for the networks that bear it."""
        dtype = torch.bfloat16 if self.bfloat16 else None
        return torch.autocast(self.device.type, dtype, enabled=self.bfloat16)

    def batch_size(self, on_cpu: int) -> int:
        """A CPU is fastest on what fits its cache; a GPU needs far more to be kept busy."""
        return on_cpu if self.device.type == "cpu" else 8 * on_cpu

    @property
    def decoders(self) -> int:
        """Processes that decode ahead. Where the CPU runs the networks, it has no time to spare."""
        return 0 if self.device.type == "cpu" else torch.get_num_threads()

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """Make a GPU add in a fixed order and in full precision, as a CPU does."""
        if self.device.type == "cpu" or torch.are_deterministic_algorithms_enabled():
            yield
            return
        with ExitStack() as stack:
            torch.set_deterministic_debug_mode("warn")
            stack.callback(torch.set_deterministic_debug_mode, "default")
            # Torch refuses this if the program has set `fp32_precision`; that choice then stands.
            with suppress(RuntimeError):
                stack.enter_context(
                    torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
                )
            yield


class InParts:
    """Runs a network on as much of a batch at a time as the GPU has memory for."""

    def __init__(self) -> None:
        self.largest = sys.maxsize

    def __call__(self, network: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        while self.largest:
            try:
                return torch.cat([network(part) for part in batch.split(self.largest)])
            except torch.OutOfMemoryError:
                self.largest = min(self.largest, len(batch)) // 2
        self.largest = 1
        raise SettingError("the GPU has no memory to spare; free some, or use --device cpu")


def choose_hardware(device: str, precision: str) -> Hardware:
    # Looking for a GPU starts CUDA, which takes time and may fail.
    name = "cpu" if device.lower() == "cpu" else _find(device.lower())
    require(precision in _PRECISIONS, f"precision must be one of {', '.join(_PRECISIONS)}")
    # Without the instructions for them, both are slower than float32.
    if name == "cpu":
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        has_int8 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    else:
        has_bfloat16, has_int8 = torch.cuda.get_device_capability(name) >= (8, 0), False
    require(has_int8 or precision != "int8", "precision=int8 needs a CPU with AVX2; leave it out")
    bfloat16 = has_bfloat16 and precision == "auto"
    return Hardware(
        torch.device(name), bfloat16, has_int8 and not bfloat16 and precision != "float32"
    )


def _find(device: str) -> str:
    devices = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    gpu = f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else None
    name = {"auto": gpu or "cpu", "cuda": gpu}.get(device, device)
    if name not in devices:
        raise SettingError(f"there is no device {device} here; use auto or {' or '.join(devices)}")
    try:
        # Torch also lists a GPU that is full, or too old for its kernels.
        torch.ones(1, device=name)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise SettingError(f"{name} cannot be used ({cause}); use --device cpu") from None
    return name
