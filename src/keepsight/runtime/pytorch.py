"""Running a model eagerly in PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.nn.model import Model
from keepsight.runtime.network import Arrays, Network
from keepsight.runtime.processor import chosen_threads


class TorchNetwork(Network):
    """Half precisions run under autocast, so the weights, and the results, stay float32."""

    def __init__(self, model: Model, device: str = "cpu", precision: str = "float32") -> None:
        self.device = usable_device(device)
        if (self.device.type, precision) == ("mps", "float64"):
            raise InputError("Apple's devices have no float64")
        if threads := chosen_threads():
            torch.set_num_threads(threads)
        self._compute: torch.dtype = getattr(torch, precision)
        self._stored = torch.promote_types(self._compute, torch.float32)
        self.model = model.eval().requires_grad_(False).to(self.device, self._stored)
        self.description = f"torch {device} {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        tensors = [self._widened(torch.from_numpy(np.array(array)).to(self.device)) for array in inputs]
        return tuple(output.cpu().numpy() for output in self._run(graph, tensors))

    def batch(self, graph: str, calls: Sequence[Arrays]) -> list[Arrays]:
        outputs = self(graph, *map(np.concatenate, zip(*calls, strict=True)))
        return [tuple(output[row : row + 1] for output in outputs) for row in range(len(calls))]

    def _run(self, graph: str, inputs: list[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        reduced = self._compute != self._stored
        half = torch.autocast(self.device.type, self._compute if reduced else None, reduced, cache_enabled=False)
        with torch.no_grad(), half:
            return tuple(self._widened(output.detach()) for output in getattr(self.model, graph)(*inputs))

    def _widened(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self._stored) if tensor.is_floating_point() else tensor


def usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error
