"""A model as fixed-shape ONNX graphs, whose weights stay in one safetensors file."""

import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from safetensors.torch import save
from torch import Tensor, nn

from keepsight.configs.fields import network_settings
from keepsight.nn.model import Graph, Model
from keepsight.weights.exports import WEIGHTS_FILE, Manifest, graph_file
from keepsight.weights.headers import Header, header_text, settings_metadata

OPSET = 20
_ONNX_TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


def convert(model: Model, folder: Path, *, name: str, config: Any, half: bool = False) -> None:
    """Write every graph of `model`, which computes in float32. With `half`, weights are stored as float16."""
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        key: (value.half() if half and value.is_floating_point() else value).contiguous()
        for key, value in model.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(
        save(tensors, settings_metadata(type(model).__name__, network_settings(config)))
    )
    signatures = {}
    for graph_name, graph in model.graphs().items():
        traced = trace_graph(model, graph_name, graph)
        refer_to_weights(traced, folder / WEIGHTS_FILE)
        graph_file(folder, graph_name).write_bytes(traced.SerializeToString())
        graph_file(folder, graph_name, int8=True).unlink(missing_ok=True)  # it would hold the earlier weights
        inputs = {key: f"{value.numpy().dtype}{list(value.shape)}" for key, value in _all_inputs(graph).items()}
        signatures[graph_name] = {"inputs": inputs, "outputs": graph.outputs}
    Manifest(name, network_settings(config), signatures).write(folder)


def _all_inputs(graph: Graph) -> dict[str, Tensor]:
    return {**graph.inputs, **graph.keywords}


class _EntryPoint(nn.Module):
    def __init__(self, model: Model, name: str, graph: Graph) -> None:
        super().__init__()
        self.model, self._name, self._count, self._keywords = model, name, len(graph.inputs), tuple(graph.keywords)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        keywords = dict(zip(self._keywords, inputs[self._count :], strict=True))
        return tuple(getattr(self.model, self._name)(*inputs[: self._count], **keywords))


def trace_graph(model: Model, name: str, graph: Graph) -> onnx.ModelProto:
    """The graph with its weights inside, unfolded, so that each still has its key and its stored values."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
        program = torch.onnx.export(
            _EntryPoint(model, name, graph).eval(),
            tuple(_all_inputs(graph).values()),
            input_names=list(_all_inputs(graph)),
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
    header = Header.parse(header_text(weights))
    for tensor in traced.graph.initializer:
        stored = header.tensors.get(tensor.name.removeprefix("model."))
        if stored is None or stored["dtype"] not in _ONNX_TYPES:
            continue
        begin, end = stored["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, weights.name, header.start + begin, end - begin)
        tensor.ClearField("raw_data")
        if tensor.data_type != _ONNX_TYPES[stored["dtype"]]:
            widen = helper.make_node("Cast", [f"{tensor.name}.stored"], [tensor.name], to=tensor.data_type)
            traced.graph.node.insert(0, widen)
            tensor.name, tensor.data_type = widen.input[0], _ONNX_TYPES[stored["dtype"]]
