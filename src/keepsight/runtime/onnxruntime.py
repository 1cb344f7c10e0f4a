"""Running an export on ONNX Runtime."""

from pathlib import Path
from typing import Any

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.runtime.network import Network
from keepsight.runtime.processor import measured_precision, thread_limit
from keepsight.runtime.quiet import import_quietly
from keepsight.runtime.reopening import ForkSafe
from keepsight.weights.exports import Manifest

onnxruntime = import_quietly("onnxruntime")
onnxruntime.disable_telemetry_events()

_ERRORS_ONLY = 3
_HARMFUL_OPTIMISERS = ["MatMulAddFusion"]  # what it joins can no longer run in int8, and is slower than float32


class OnnxRuntimeNetwork(Network):
    def __init__(self, folder: Path, precision: str | None = None) -> None:
        manifest = Manifest.read(folder)
        precision = precision or measured_precision(manifest) or "float32"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        options.intra_op_num_threads = thread_limit() or 0
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leaves the cores to the decoder
        files = manifest.graph_files(folder.absolute(), int8=precision == "int8")
        self._sessions = ForkSafe(lambda: {graph: _open(path, options) for graph, path in files.items()})
        self._names = {graph: list(signature["inputs"]) for graph, signature in manifest.graphs.items()}
        self.description = f"onnxruntime cpu {precision}"

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        with self._sessions.used() as sessions:
            return tuple(sessions[graph].run(None, dict(zip(self._names[graph], inputs, strict=True))))


def _open(path: Path, options: Any) -> Any:
    try:
        return onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"], disabled_optimizers=_HARMFUL_OPTIMISERS
        )
    except Exception as error:  # its errors share no narrower base
        raise InputError(f"{path} cannot be loaded: {str(error).strip().splitlines()[0]}") from error
