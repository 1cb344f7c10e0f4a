"""Running an export on OpenVINO, the runtime of the base install."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.runtime.network import Arrays, Network
from keepsight.runtime.processor import measured_precision, thread_limit
from keepsight.runtime.quiet import import_quietly
from keepsight.runtime.reopening import ForkSafe
from keepsight.weights.exports import Manifest

openvino = import_quietly("openvino")

if hasattr(os, "register_at_fork"):
    # TBB's workers then end when `ForkSafe` drops the graphs. A child that inherits them crashes as it exits.
    os.register_at_fork(before=lambda: openvino.Core().set_property({"FORCE_TBB_TERMINATE": True}))


class OpenvinoNetwork(Network):
    """Graphs that see no pixels always run in float32. With int8, what is not quantised is in the fastest float."""

    def __init__(self, folder: Path, precision: str | None = None) -> None:
        manifest, core = Manifest.read(folder), _new_core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = precision or measured_precision(manifest) or ("bfloat16" if has_bfloat16 else "float32")
        if precision == "bfloat16" and not has_bfloat16:
            raise InputError("this processor has no bfloat16 instructions")
        reduced = manifest.image_graphs if has_bfloat16 and precision != "float32" else []
        models = {}  # kept for later compilations, as the files may leave the cache
        for graph, path in manifest.graph_files(folder, int8=precision == "int8").items():
            with _refusing(path):
                models[graph] = core.read_model(path), "bf16" if graph in reduced else "f32"
        with _refusing(folder):
            self._graphs = ForkSafe(partial(_compile, models, thread_limit() or 0))
        self.description = f"openvino cpu {precision}"

    def __call__(self, graph: str, *inputs: Array) -> Arrays:
        with self._graphs.used() as graphs:
            return graphs[graph].run(inputs)

    def batch(self, graph: str, calls: Sequence[Arrays]) -> list[Arrays]:
        with self._graphs.used() as graphs:
            return graphs[graph].run_abreast(calls)


def _new_core() -> Any:
    """The CPU plugin gives the thread that loads it a stack for signals, and frees it with the core.

    A signal would then crash that thread, so the plugin is loaded in one that ends at once.
    """
    core = openvino.Core()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(core.get_property, "CPU", "FULL_DEVICE_NAME").result()
    return core


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(f"{path} cannot be loaded: {str(error).strip().splitlines()[-1]}") from error


def _compile(models: dict[str, tuple[Any, str]], threads: int) -> dict[str, "_CompiledGraph"]:
    core = _new_core()  # only the graphs hold it, so its threads end with them
    return {graph: _CompiledGraph(core, model, precision, threads) for graph, (model, precision) in models.items()}


class _CompiledGraph:
    """One call gets all the cores. Several get a stream of cores each, so that fewer cores wait for each other.

    That needs no graph with a larger batch axis, and is faster than one.
    """

    def __init__(self, core: Any, model: Any, precision: str, threads: int) -> None:
        self._core, self._model = core, model
        self._options = {
            "INFERENCE_PRECISION_HINT": precision,
            "ENABLE_CPU_PINNING": False,  # pinned threads would stall behind the decoder's, or another process's
            "INFERENCE_NUM_THREADS": threads,
        }
        compiled = core.compile_model(model, "CPU", self._options)
        self._threads = compiled.get_property("INFERENCE_NUM_THREADS")
        self._alone = compiled.create_infer_request()
        self._streams: list[Any] = []  # a request for each

    def run(self, inputs: Arrays) -> Arrays:
        return tuple(self._alone.infer(inputs, share_inputs=True).to_tuple())

    def run_abreast(self, calls: Sequence[Arrays]) -> list[Arrays]:
        self._widen(max(count for count in range(1, len(calls) + 1) if self._threads % count == 0))
        width = len(self._streams) or 1
        return [
            outputs for start in range(0, len(calls), width) for outputs in self._wave(calls[start : start + width])
        ]

    def _widen(self, streams: int) -> None:
        if streams > max(1, len(self._streams)):
            options = self._options | {"INFERENCE_NUM_THREADS": self._threads, "NUM_STREAMS": streams}
            compiled = self._core.compile_model(self._model, "CPU", options)
            self._streams = [compiled.create_infer_request() for _ in range(streams)]

    def _wave(self, calls: Sequence[Arrays]) -> list[Arrays]:
        if not self._streams or 2 * len(calls) <= len(self._streams):  # half of the cores would stand idle
            return [self.run(inputs) for inputs in calls]
        requests = self._streams[: len(calls)]
        for request, inputs in zip(requests, calls, strict=True):
            request.wait()  # after Ctrl-C it may still be running
            request.start_async(inputs, share_inputs=True)
        for request in requests:
            request.wait()
        return [tuple(request.results.to_tuple()) for request in requests]
