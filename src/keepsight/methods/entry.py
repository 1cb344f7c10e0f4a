"""What the registry records about a tracker."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Entry:
    """Classes are named as "module:attribute" and imported on use, so that listing trackers needs no extra.

    Attributes:
        config: a frozen dataclass, given to both the model and the method.
        method: a `Method`, built as method(config, network), or as method(config) where there is no model.
        model: a `Model`, built as model(config).
        key_map: how the authors' checkpoint keys become ours.
        views: a function that says what `keepsight explain` draws of the model's attention.
        recorder: a `Recorder` for `explain`, where the method does not run its network as the template trackers do.
        shipped: the name of the folder in `keepsight/weights/shipped` that holds our own weights for it.
        weights_hint: where to get weights, for a tracker that has none shipped.
        pretrained: in place of a `model`, the method loads a published one by itself and runs it in PyTorch. It is
            built as method(config, weights, device, precision).
        unrecorded: the settings of a weights file that records none, where they are not those of `config`.
        segmenter_setting: the field of `config` that takes the user's segmenter, for a method that tracks with one.
        extra: the optional dependency that the method itself needs.
        version: raise it when a change to the code changes the boxes. Stored results and pickles are tied to it.
    """

    name: str
    summary: str
    config: Any
    method: str
    model: str | None = None
    key_map: str | None = None
    views: str | None = None
    recorder: str = "keepsight.explain.recording:Recorder"
    shipped: str | None = None
    weights_hint: str = ""
    extra: str | None = None
    version: int = 1
    pretrained: bool = False
    unrecorded: tuple[tuple[str, Any], ...] = ()
    segmenter_setting: str | None = None

    def build_model(self, config: Any = None) -> Any:
        """The model with untrained weights."""
        assert self.model is not None
        return pkgutil.resolve_name(self.model)(config or self.config)
