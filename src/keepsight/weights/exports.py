"""The export folder: ONNX graphs, the weights that they share, and a manifest that describes them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from keepsight.errors import InputError

SHIPPED = Path(__file__).with_name("shipped")  # a folder of weights for each tracker that comes with some
MANIFEST_FILE = "export.json"
WEIGHTS_FILE = "weights.safetensors"
DESCRIPTION_FILE = "README.md"
FORMAT, VERSION = "keepsight-export", 1


@dataclass(frozen=True)
class Manifest:
    """Attributes:
    name: what the weights are for, usually a tracker's name in the registry.
    config: the settings that the graphs were exported with, and any others that were changed.
    graphs: for each graph, its "inputs" (name to element type and shape) and its "outputs" (names).
    default_precision: "int8" only where that was measured to keep the accuracy of these weights.
    """

    name: str
    config: dict[str, Any]
    graphs: dict[str, dict[str, Any]]
    default_precision: str | None = None

    @property
    def image_graphs(self) -> list[str]:
        """The graphs whose first input is pixels. They do nearly all the work, and only they run in low precision."""
        return [name for name, graph in self.graphs.items() if next(iter(graph["inputs"].values())).endswith(" 3]")]

    def input_shape(self, graph: str, name: str) -> list[int]:
        return [int(side) for side in self.graphs[graph]["inputs"][name].partition("[")[2][:-1].split(",")]

    def graph_files(self, folder: Path, *, int8: bool) -> dict[str, Path]:
        """The file to run for each graph. With `int8`, that is its int8 form if it has one."""
        quantised = [graph for graph in self.graphs if int8 and graph_file(folder, graph, int8=True).is_file()]
        if int8 and not quantised:
            raise InputError(f"{folder} has no int8 graphs; make them with keepsight export --calibrate")
        return {graph: graph_file(folder, graph, int8=graph in quantised) for graph in self.graphs}

    def files(self, folder: Path) -> list[Path]:
        """All that belongs to this export, whether or not it has been written."""
        graphs = [graph_file(folder, graph, int8=int8) for graph in self.graphs for int8 in (False, True)]
        return [*graphs, *(folder / name for name in (WEIGHTS_FILE, DESCRIPTION_FILE, MANIFEST_FILE))]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST_FILE
        try:
            fields = json.loads(path.read_bytes())
            kind, version = fields.pop("format"), fields.pop("version")
            if (kind, version) == (FORMAT, VERSION):
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is not the manifest of a keepsight export: {error}") from error
        raise InputError(f"{path} is {kind} version {version}; this keepsight reads {FORMAT} version {VERSION}")

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=1)
        (folder / MANIFEST_FILE).write_text(text + "\n", encoding="utf-8")


def is_export(path: Path) -> bool:
    return (path / MANIFEST_FILE).is_file()


def weights_file(path: Path) -> Path:
    """The file of tensors that `path` stands for: itself, or the one in a folder of weights."""
    if not path.is_dir():
        return path
    if not (path / WEIGHTS_FILE).is_file():
        raise InputError(f"{path} is not a folder of weights: it has no {WEIGHTS_FILE}")
    return path / WEIGHTS_FILE


def graph_file(folder: Path, graph: str, *, int8: bool = False) -> Path:
    return folder / (f"{graph}.int8.onnx" if int8 else f"{graph}.onnx")
