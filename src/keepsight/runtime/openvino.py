"""Running an export on OpenVINO, the runtime of the base install."""

import os
import threading
from pathlib import Path

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.runtime.quiet import import_quietly
from keepsight.weights.exports import Manifest, graph_file

openvino = import_quietly("openvino")

PRECISIONS = ("int8", "bfloat16", "float32")


class OpenvinoNetwork:
    """With int8, the graphs that have no int8 form, and the layers that are not quantised, run in the fastest float."""

    def __init__(self, folder: Path, precision: str | None = None) -> None:
        manifest, core = Manifest.read(folder), openvino.Core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = precision or manifest.default_precision or ("bfloat16" if has_bfloat16 else "float32")
        if precision not in PRECISIONS:
            raise InputError(f"OpenVINO cannot run in {precision}; choose from {', '.join(PRECISIONS)}")
        if precision == "bfloat16" and not has_bfloat16:
            raise InputError("this processor has no bfloat16 instructions")
        quantised = {graph for graph in manifest.graphs if graph_file(folder, graph, int8=True).is_file()}
        if precision == "int8" and not quantised:
            raise InputError(f"{folder} has no int8 graphs; make them with keepsight export --calibrate")
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bfloat16 and precision != "float32" else "f32",
            "ENABLE_CPU_PINNING": False,  # pinned threads would stall behind the decoder's, or another process's
        }
        if threads := os.environ.get("OMP_NUM_THREADS"):  # the limit that PyTorch and NumPy obey too
            options["INFERENCE_NUM_THREADS"] = threads
        self._requests = {}
        for graph in manifest.graphs:
            path = graph_file(folder, graph, int8=precision == "int8" and graph in quantised)
            try:
                self._requests[graph] = core.compile_model(path, "CPU", options).create_infer_request()
            except RuntimeError as error:
                raise InputError(f"{path} cannot be loaded: {str(error).strip().splitlines()[-1]}") from error
        self._lock = threading.Lock()
        self.description = f"openvino cpu {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        with self._lock:
            return self._requests[graph].infer(inputs, share_inputs=True).to_tuple()
