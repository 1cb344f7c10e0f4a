"""Post-training quantisation of an export's graphs, calibrated on the calls that a tracker really makes."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx_ir import serde
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.optimizer import optimize

from keepsight.arrays import Array
from keepsight.runtime.network import Network
from keepsight.runtime.quiet import import_quietly
from keepsight.weights.exports import graph_file

CALIBRATION_CALLS = 100
_ANY_SIZE = 2**31  # elements; the quantiser only knows weights that are folded into plain constants


class RecordingNetwork(Network):
    """Passes calls on to a network, and keeps an even sample of each graph's inputs, which it does not copy."""

    def __init__(self, network: Network) -> None:
        self._network, self._random = network, random.Random(0)
        self.description = network.description
        self.counts: dict[str, int] = defaultdict(int)
        self.calls: dict[str, list[tuple[Array, ...]]] = defaultdict(list)

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        self.counts[graph] += 1
        kept = self.calls[graph]
        slot = len(kept) if len(kept) < CALIBRATION_CALLS else self._random.randrange(self.counts[graph])
        if slot < CALIBRATION_CALLS:
            kept[slot : slot + 1] = [inputs]
        return self._network(graph, *inputs)


def quantise_graph(folder: Path, graph: str, calls: Sequence[Sequence[Array]], *, float_head: bool = False) -> None:
    """Add the int8 form of a graph. Its last layers, which give scores and boxes, stay in floating point.

    With `float_head`, so does all that follows its last layer normalisation.
    """
    import_quietly("onnxruntime")  # on which the quantiser runs the graph
    nncf = import_quietly("nncf")
    nncf.set_log_level(logging.ERROR)
    model = serde.deserialize_model(onnx.load(graph_file(folder, graph)))
    optimize(model, input_size_limit=_ANY_SIZE, output_size_limit=_ANY_SIZE)
    ClearMetadataAndDocStringPass()(model)
    folded = serde.serialize_model(model)
    names = [value.name for value in folded.graph.input]
    layers = ("LayerNormalization",) if float_head else ("Conv", "Gemm", "MatMul")
    quantised = nncf.quantize(
        folded,
        nncf.Dataset([dict(zip(names, call, strict=True)) for call in calls]),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(calls),
        ignored_scope=nncf.IgnoredScope(names=_last_layers(folded.graph, layers)),
        # With weights of seven bits, sums cannot overflow on processors without VNNI, so accuracy is the same there.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
    quantised.graph.ClearField("value_info")
    for node in quantised.graph.node:
        node.ClearField("name")
    onnx.save(quantised, graph_file(folder, graph, int8=True))


def _last_layers(graph: onnx.GraphProto, layers: tuple[str, ...]) -> list[str]:
    """The nodes that have none of these `layers` after them."""
    feeds_a_layer: set[str] = set()
    last = []
    for node in reversed(graph.node):
        is_last = feeds_a_layer.isdisjoint(node.output)
        if is_last:
            last.append(node.name)
        if not is_last or node.op_type in layers:
            feeds_a_layer.update(node.input)
    return last
