"""One entry point of a model as a fixed-shape ONNX graph whose weights stay in a safetensors file."""

import json
import logging
import warnings
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from keepsight.models.base import Graph, Model

OPSET = 20
_ONNX_TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


class _EntryPoint(nn.Module):
    def __init__(self, model: Model, name: str) -> None:
        super().__init__()
        self.model, self._name = model, name

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(getattr(self.model, self._name)(*inputs))


def trace_graph(model: Model, name: str, graph: Graph) -> onnx.ModelProto:
    """The graph with its weights inside, unfolded, so that each still has its key and its stored values."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
        program = torch.onnx.export(
            _EntryPoint(model, name).eval(),
            tuple(graph.inputs.values()),
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    traced = program.model_proto
    # The exporter notes a stack trace, with this machine's paths, on every node.
    parts = traced.graph
    for item in (parts, *parts.node, *parts.input, *parts.output, *parts.initializer):
        item.ClearField("metadata_props")
    parts.ClearField("value_info")
    return traced


def refer_to_weights(traced: onnx.ModelProto, weights: Path) -> None:
    """Replace the graph's weights by references into a safetensors file beside it, which all graphs can share."""
    with weights.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    for tensor in traced.graph.initializer:
        stored = header.get(tensor.name.removeprefix("model."))
        if stored is None or stored["dtype"] not in _ONNX_TYPES:
            continue
        begin, end = stored["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, weights.name, 8 + header_size + begin, end - begin)
        tensor.ClearField("raw_data")
        if tensor.data_type != _ONNX_TYPES[stored["dtype"]]:
            widen = helper.make_node("Cast", [f"{tensor.name}.stored"], [tensor.name], to=tensor.data_type)
            traced.graph.node.insert(0, widen)
            tensor.name, tensor.data_type = widen.input[0], _ONNX_TYPES[stored["dtype"]]
