"""What every network offers to the runtimes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn

from keepsight.weights.backbones import backbone_tensors
from keepsight.weights.checkpoints import Candidate, load_weights


class Graph(NamedTuple):
    """The signature of one entry point, from which it is exported at fixed shapes."""

    inputs: dict[str, Tensor]  # example values, in the order of the method's parameters
    outputs: tuple[str, ...]
    keywords: Mapping[str, Tensor] = {}  # optional parameters, which an export takes as its last inputs


class Model(nn.Module):
    """A network without target state. Each graph is a method from tensors to a tuple of tensors."""

    frozen_backbone: str | None = None  # its name on the hub, for a model whose weights file leaves it out

    def graphs(self) -> dict[str, Graph]:
        """The entry points that a tracker calls, by method name."""
        raise NotImplementedError

    def frame_graphs(self) -> list[str]:
        """The graphs that a usual frame calls, each as often as it does."""
        return ["search"]

    def downloaded_keys(self) -> list[str]:
        """The frozen tensors of the backbone that are downloaded by name, and so left out of its weights file."""
        if self.frozen_backbone is None:
            return []
        return [key for key in self.state_dict() if key.startswith("backbone.")]

    def load_backbone(self, source: str) -> None:
        """Fill the backbone from a hub model or a file. Low-rank updates stay as they are."""
        backbone = self.get_submodule("backbone")
        wanted = {key: value for key, value in backbone.state_dict().items() if not key.endswith((".up", ".down"))}
        backbone.load_state_dict(backbone_tensors(source, wanted), strict=False)

    def fill(self, path: Path, key_map: str | None = None, candidates: Iterable[Candidate] = ()) -> None:
        """Take the weights in a file, and download a frozen backbone. The other arguments are `load_weights`'s."""
        if self.frozen_backbone is not None:
            self.load_backbone(self.frozen_backbone)
        load_weights(self, path, key_map, candidates, filled=self.downloaded_keys())
