"""Running an export on OpenVINO, the runtime of the base install."""

import threading
from pathlib import Path

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.runtime.processor import runs_int8_fast, thread_limit
from keepsight.runtime.quiet import import_quietly
from keepsight.weights.exports import Manifest

openvino = import_quietly("openvino")


class OpenvinoNetwork:
    """Graphs that see no pixels always run in float32. With int8, what is not quantised is in the fastest float."""

    def __init__(self, folder: Path, precision: str | None = None) -> None:
        manifest, core = Manifest.read(folder), openvino.Core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = precision or (manifest.default_precision if runs_int8_fast() else None)
        precision = precision or ("bfloat16" if has_bfloat16 else "float32")
        if precision == "bfloat16" and not has_bfloat16:
            raise InputError("this processor has no bfloat16 instructions")
        reduced = manifest.image_graphs if has_bfloat16 and precision != "float32" else []
        self._requests = {}
        for graph, path in manifest.graph_files(folder, int8=precision == "int8").items():
            options = {
                "INFERENCE_PRECISION_HINT": "bf16" if graph in reduced else "f32",
                "ENABLE_CPU_PINNING": False,  # pinned threads would stall behind the decoder's, or another process's
                "INFERENCE_NUM_THREADS": thread_limit() or 0,
            }
            try:
                self._requests[graph] = core.compile_model(path, "CPU", options).create_infer_request()
            except RuntimeError as error:
                raise InputError(f"{path} cannot be loaded: {str(error).strip().splitlines()[-1]}") from error
        self._lock = threading.Lock()
        self.description = f"openvino cpu {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        with self._lock:
            return self._requests[graph].infer(inputs, share_inputs=True).to_tuple()
