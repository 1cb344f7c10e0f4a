"""Running a model eagerly in PyTorch."""

import numpy as np
import torch

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.models.base import Model

PRECISIONS = {"float32": torch.float32, "float64": torch.float64, "bfloat16": torch.bfloat16, "float16": torch.float16}


class TorchNetwork:
    """Half precisions run under autocast, so the weights, and the results, stay float32."""

    def __init__(self, model: Model, device: str = "cpu", precision: str = "float32") -> None:
        if precision not in PRECISIONS:
            raise InputError(f"PyTorch cannot run in {precision}; choose from {', '.join(PRECISIONS)}")
        self.device = usable_device(device)
        self._compute = PRECISIONS[precision]
        self._stored = torch.promote_types(self._compute, torch.float32)
        self.model = model.eval().requires_grad_(False).to(self.device, self._stored)
        self.description = f"torch {device} {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        tensors = [self._widened(torch.from_numpy(np.array(array)).to(self.device)) for array in inputs]
        reduced = self._compute != self._stored
        with torch.no_grad(), torch.autocast(self.device.type, self._compute if reduced else None, enabled=reduced):
            outputs = getattr(self.model, graph)(*tensors)
        return tuple(self._widened(output.detach()).cpu().numpy() for output in outputs)

    def _widened(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self._stored) if tensor.is_floating_point() else tensor


def usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error
