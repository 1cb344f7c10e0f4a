"""Writing a model as an export folder."""

from pathlib import Path
from typing import Any

from safetensors.torch import save

from keepsight.configs.fields import network_settings
from keepsight.export.graphs import refer_to_weights, trace_graph
from keepsight.models.base import Model
from keepsight.weights.exports import WEIGHTS_FILE, Manifest, graph_file


def write_export(model: Model, folder: Path, *, name: str, config: Any, half: bool = False) -> None:
    """Write every graph of `model`, which computes in float32. With `half`, weights are stored as float16."""
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        key: (value.half() if half and value.is_floating_point() else value).contiguous()
        for key, value in model.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(save(tensors))
    signatures = {}
    for graph_name, graph in model.graphs().items():
        traced = trace_graph(model, graph_name, graph)
        refer_to_weights(traced, folder / WEIGHTS_FILE)
        graph_file(folder, graph_name).write_bytes(traced.SerializeToString())
        graph_file(folder, graph_name, int8=True).unlink(missing_ok=True)  # it would hold the earlier weights
        inputs = {key: f"{value.numpy().dtype}{list(value.shape)}" for key, value in graph.inputs.items()}
        signatures[graph_name] = {"inputs": inputs, "outputs": graph.outputs}
    Manifest(name, network_settings(config), signatures).write(folder)
