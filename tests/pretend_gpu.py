"""A GPU that computes on the CPU but, like CUDA, keeps its tensors apart from the CPU's."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda:0")
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def _tensors(*trees):
    return [each for each in tree_leaves(trees) if isinstance(each, Tensor)]


def _move(tensor, to_gpu):
    if _is_there(tensor) != to_gpu:
        tensor = tensor.clone()
        tensor.untyped_storage().is_on_gpu = to_gpu
    return tensor


class PretendGpu(TorchFunctionMode):
    """It marks storages, so that views and parameters follow by themselves."""

    calls = 0  # that were made on the GPU

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        if name == "__get__":
            return self._attribute(function, *arguments)
        if name == "_cudnn_rnn_flatten_weight":
            return None
        if name == "_parse_to":
            return function(*arguments, **options)
        if name == "cpu":
            return _move(arguments[0], to_gpu=False)
        if name == "to" and len(arguments) > 1 and isinstance(arguments[1], str | torch.device):
            tensor, device, *rest = arguments
            return _move(tensor.to("cpu", *rest, **options), torch.device(device).type == "cuda")
        if device := options.get("device"):
            made = function(*arguments, **options | {"device": "cpu"})
            return _move(made, torch.device(device).type == "cuda")

        given = _tensors(arguments, options)
        if not any(map(_is_there, given)):
            return function(*arguments, **options)
        self.calls += 1
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a GPU's tensor to numpy")
        # The CPU may give single numbers, and indices into the GPU's tensors.
        bound = given[:1] if name in ("__getitem__", "__setitem__") else given
        if name not in _MAY_MIX and any(each.dim() and not _is_there(each) for each in bound):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        result = function(*arguments, **options)
        for made in _tensors(result):
            if not any(made is each for each in given):
                made.untyped_storage().is_on_gpu = True
        return result

    def _attribute(self, getter, tensor):
        name, value = getter.__self__.__name__, getter(tensor)
        if not _is_there(tensor):
            return value
        for made in _tensors(value):  # such as a gradient, which no Python call has made
            made.untyped_storage().is_on_gpu = True
        return {"device": GPU, "is_cuda": True, "is_cpu": False}.get(name, value)
