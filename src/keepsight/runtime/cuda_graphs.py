"""Running a model on a CUDA device as captured graphs, which saves launching each kernel from Python."""

import logging
import threading
from typing import NamedTuple

import torch
from torch import Tensor

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.nn.model import Model
from keepsight.runtime.pytorch import TorchNetwork

_WARM_UP_RUNS = 3  # libraries allocate and choose kernels in their first runs, which cannot be captured
_TOLERANCE = 1e-2  # enough for half precision; a replay that missed an input or a step is far beyond it


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]  # a replay reads and writes these very tensors
    outputs: tuple[Tensor, ...]

    def replay(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        for kept, given in zip(self.inputs, inputs, strict=True):
            kept.copy_(given)
        self.graph.replay()
        return self.outputs


class CudaGraphNetwork(TorchNetwork):
    """Captures each graph once for each shape of its inputs. One whose replay fails or differs runs eagerly."""

    def __init__(self, model: Model, device: str = "cuda", precision: str = "float32") -> None:
        super().__init__(model, device, precision)
        if self.device.type != "cuda":
            raise InputError(f"cuda-graphs needs a CUDA device, not {device}")
        self._captures: dict[object, _Capture | None] = {}
        self._lock = threading.Lock()
        self.description = f"cuda-graphs {device} {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        with self._lock, torch.cuda.device(self.device):
            return super().__call__(graph, *inputs)

    def _run(self, graph: str, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        key = graph, *(tensor.shape for tensor in inputs)
        if key not in self._captures:
            self._captures[key] = self._checked_capture(graph, inputs)
        capture = self._captures[key]
        return super()._run(graph, inputs) if capture is None else capture.replay(inputs)

    def _checked_capture(self, graph: str, inputs: list[Tensor]) -> _Capture | None:
        expected = super()._run(graph, inputs)
        try:
            capture = self._capture(graph, [torch.ones_like(tensor) for tensor in inputs])
            torch.testing.assert_close(capture.replay(inputs), expected, rtol=_TOLERANCE, atol=_TOLERANCE)
        except (RuntimeError, AssertionError) as error:
            logging.getLogger(__name__).warning("%s runs without capture: %s", graph, str(error).partition("\n")[0])
            return None
        return capture

    def _capture(self, graph: str, inputs: list[Tensor]) -> _Capture:
        stream, captured = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_RUNS):
                super()._run(graph, inputs)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(captured, stream=stream, capture_error_mode="thread_local"):
            outputs = super()._run(graph, inputs)
        return _Capture(captured, inputs, outputs)
