"""Running an export on OpenVINO, the runtime of the base install."""

import io
import mmap
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.runtime.compiled import CHECKSUM_BYTES, entry_path, read_entry, write_entry
from keepsight.runtime.network import Arrays, Network
from keepsight.runtime.processor import instruction_sets, measured_precision, return_free_memory, thread_limit
from keepsight.runtime.quiet import import_quietly
from keepsight.runtime.reopening import ForkSafe
from keepsight.weights.exports import WEIGHTS_FILE, Manifest, graph_file

openvino = import_quietly("openvino")

GRAPHS_AT_ONCE = 2  # that are compiled side by side; each takes one core, and memory

if hasattr(os, "register_at_fork"):
    # TBB's workers then end when `ForkSafe` drops the graphs. A child that inherits them crashes as it exits.
    os.register_at_fork(before=lambda: openvino.Core().set_property({"FORCE_TBB_TERMINATE": True}))


class OpenvinoNetwork(Network):
    """Graphs that see no pixels always run in float32. So do the parts of an int8 graph that are not quantised."""

    def __init__(self, folder: Path, precision: str | None = None) -> None:
        manifest, core = Manifest.read(folder), _new_core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = precision or measured_precision(manifest) or ("bfloat16" if has_bfloat16 else "float32")
        if precision == "bfloat16" and not has_bfloat16:
            raise InputError("this processor has no bfloat16 instructions")
        reduced = manifest.image_graphs if has_bfloat16 and precision != "float32" else []
        threads, sources = thread_limit() or 0, {}
        for graph, path in manifest.graph_files(folder, int8=precision == "int8").items():
            options = {
                "INFERENCE_PRECISION_HINT": "bf16" if graph in reduced else "f32",
                "ENABLE_CPU_PINNING": False,  # pinned threads would stall behind the decoder's, or another process's
                "INFERENCE_NUM_THREADS": threads,
            }
            if path == graph_file(folder, graph):
                sources[graph] = _Source([path, folder / WEIGHTS_FILE], options)
            else:  # an int8 graph holds its own weights
                sources[graph] = _Source([path], options | _int8_options(core))
        self._graphs = ForkSafe(partial(_compile, sources, threads))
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


def _int8_options(core: Any) -> dict[str, str]:
    """Neither bfloat16 nor generated kernels for the steps between the products make an int8 graph any faster.

    Those kernels double the time to load it, and hold more memory than its weights.
    """
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    with suppress(RuntimeError):  # OpenVINO does not promise to keep this option
        core.set_property("CPU", plain := {"SNIPPETS_MODE": "DISABLE"})
        options |= plain
    return options


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(f"{path} cannot be loaded: {str(error).strip().splitlines()[-1]}") from error


class _Source:
    """A graph that can be compiled again, even after its files are gone. It holds no thread, so it survives a fork."""

    def __init__(self, files: Sequence[Path], options: dict[str, Any]) -> None:
        self._files, self.options = [path.absolute() for path in files], options
        self._model: Any = None
        self._entry: mmap.mmap | None = None  # in place of the model; what is compiled from it refers into it

    def compile(self, core: Any, **changes: Any) -> Any:
        with _refusing(self._files[0]):
            if self._entry is None and self._model is None:
                return self._open(core)
            if self._entry is None:
                return core.compile_model(self._model, "CPU", self.options | changes)
            content = openvino.Tensor(np.frombuffer(self._entry, np.uint8)[:-CHECKSUM_BYTES], shared_memory=True)
            return core.import_model(content, "CPU", self.options | changes)

    def _open(self, core: Any) -> Any:
        processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        path = None
        with suppress(OSError):  # OpenVINO will say what is missing
            path = entry_path(self._files, [openvino.__version__, processor, instruction_sets(), self.options])
        self._entry = None if path is None else read_entry(path)
        if self._entry is not None:
            with suppress(InputError):
                return self.compile(core)
        self._entry, self._model = None, core.read_model(self._files[0])
        compiled = self.compile(core)
        if path is not None:
            compiled.export_model(exported := io.BytesIO())
            write_entry(path, exported.getbuffer())
            if (entry := read_entry(path)) is not None:
                self._entry, self._model = entry, None
                del compiled, exported  # what is loaded from the entry holds less memory
                return self.compile(core)
        return compiled


def _compile(sources: dict[str, _Source], threads: int) -> dict[str, "_CompiledGraph"]:
    core = _new_core()  # only the graphs hold it, so its threads end with them
    with ThreadPoolExecutor(min(threads or GRAPHS_AT_ONCE, GRAPHS_AT_ONCE)) as pool:
        graphs = dict(zip(sources, pool.map(partial(_CompiledGraph, core), sources.values()), strict=True))
    return_free_memory()
    return graphs


class _CompiledGraph:
    """One call gets all the cores. Several get a stream of cores each, so that fewer cores wait for each other.

    That needs no graph with a larger batch axis, and is faster than one.
    """

    def __init__(self, core: Any, source: _Source) -> None:
        self._core, self._source = core, source
        compiled = source.compile(core)
        self._threads = compiled.get_property("INFERENCE_NUM_THREADS")
        self._types = [port.element_type.to_dtype() for port in compiled.inputs]
        self._shared: dict[Any, dict[int, Array]] = defaultdict(dict)  # a request does not keep its inputs alive
        self._alone = compiled.create_infer_request()
        self._streams: list[Any] = []  # a request for each

    def run(self, inputs: Arrays) -> Arrays:
        return tuple(self._given(self._alone, inputs).infer().to_tuple())

    def run_abreast(self, calls: Sequence[Arrays]) -> list[Arrays]:
        self._widen(max(count for count in range(1, len(calls) + 1) if self._threads % count == 0))
        width = len(self._streams) or 1
        return [
            outputs for start in range(0, len(calls), width) for outputs in self._wave(calls[start : start + width])
        ]

    def _given(self, request: Any, inputs: Arrays) -> Any:
        """The request, sharing the inputs' memory. Most are those of its last call, and need not be set again."""
        shared = self._shared[request]
        for place, (array, dtype) in enumerate(zip(inputs, self._types, strict=True)):
            if array is not shared.get(place):
                usable = np.require(array, dtype, ["C", "ALIGNED", "WRITEABLE"])
                request.set_input_tensor(place, openvino.Tensor(usable, shared_memory=True))
                shared[place] = usable
        return request

    def _widen(self, streams: int) -> None:
        if streams > max(1, len(self._streams)):
            compiled = self._source.compile(self._core, INFERENCE_NUM_THREADS=self._threads, NUM_STREAMS=streams)
            self._shared.clear()
            self._streams = [compiled.create_infer_request() for _ in range(streams)]

    def _wave(self, calls: Sequence[Arrays]) -> list[Arrays]:
        if not self._streams or 2 * len(calls) <= len(self._streams):  # half of the cores would stand idle
            return [self.run(inputs) for inputs in calls]
        requests = self._streams[: len(calls)]
        for request, inputs in zip(requests, calls, strict=True):
            request.wait()  # after Ctrl-C it may still be running
            self._given(request, inputs).start_async()
        for request in requests:
            request.wait()
        return [tuple(request.results.to_tuple()) for request in requests]
