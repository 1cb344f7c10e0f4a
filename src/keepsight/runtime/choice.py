"""The runtimes by name, and which of them is fastest for a job."""

from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.runtime.network import Network
from keepsight.runtime.slots import with_slots
from keepsight.weights.exports import Manifest

if TYPE_CHECKING:
    from keepsight.nn.model import Model

PRECISIONS = {
    "openvino": ("int8", "bfloat16", "float32"),
    "onnxruntime": ("int8", "float32"),
    "torch": ("float32", "float64", "bfloat16", "float16"),
    "cuda-graphs": ("float32", "bfloat16", "float16"),
}
EXPORT_RUNTIMES = ("openvino", "onnxruntime")  # these run ONNX graphs on the CPU; the others run the PyTorch model


def choose_runtime(runtime: str | None, device: str, precision: str | None) -> str:
    """The runtime that was asked for, once it is known to suit the rest, or else the fastest that does."""
    if runtime is None:
        fastest = "openvino" if device.partition(":")[0] == "cpu" else "torch"
        runtime = "torch" if precision in PRECISIONS["torch"] and precision not in PRECISIONS[fastest] else fastest
    if runtime not in PRECISIONS:
        raise InputError(f"no runtime named {runtime!r}; choose from {', '.join(PRECISIONS)}")
    if precision not in (None, *PRECISIONS[runtime]):
        raise InputError(f"{runtime} cannot run in {precision}; choose from {', '.join(PRECISIONS[runtime])}")
    if runtime in EXPORT_RUNTIMES and device.partition(":")[0] != "cpu":
        raise InputError(f"{runtime} runs on the CPU; for {device}, leave the runtime out or choose torch")
    if runtime == "onnxruntime":
        require_extra("onnx", "ONNX Runtime")
    return runtime


def open_export(folder: Path, runtime: str, precision: str | None) -> Network:
    if runtime == "openvino":
        from keepsight.runtime.openvino import OpenvinoNetwork

        return with_slots(OpenvinoNetwork(folder, precision), Manifest.read(folder))
    from keepsight.runtime.onnxruntime import OnnxRuntimeNetwork

    return with_slots(OnnxRuntimeNetwork(folder, precision), Manifest.read(folder))


def open_model(model: "Model", runtime: str, device: str, precision: str | None) -> Network:
    from keepsight.runtime.cuda_graphs import CudaGraphNetwork
    from keepsight.runtime.pytorch import TorchNetwork

    return (TorchNetwork if runtime == "torch" else CudaGraphNetwork)(model, device, precision or "float32")
