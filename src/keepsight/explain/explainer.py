"""A tracker that can say what it attended to."""

import pkgutil
from typing import Any, NamedTuple, cast

from numpy.typing import ArrayLike

from keepsight.arrays import Floats, Image
from keepsight.errors import InputError
from keepsight.explain.recording import Look, Recorder
from keepsight.explain.views import Views, effect_views
from keepsight.loading import create
from keepsight.methods.base import Result
from keepsight.methods.registry import find_entry


class Explanation(NamedTuple):
    result: Result
    search: Image
    templates: list[Image]
    score_map: Floats  # over the search image; for a corner head, the chances of the two corners
    views: Views
    effects: Views  # of DPE, MDAE and SDA, as shares of each token's length


class Explainer:
    """Tracks as `keepsight.create(name, **options)` does in PyTorch float32. `explain` stands in for an `update`."""

    def __init__(self, name: str, **options: Any) -> None:
        if (views := find_entry(name).views) is None:
            raise InputError(f"{name} has no attention to draw over a template; choose a transformer that has one")
        self._views = pkgutil.resolve_name(views)
        self._tracker = create(name, runtime="torch", precision="float32", **options)
        self._method = cast(Any, self._tracker.method)
        self._model = self._method.network.model
        self._recorder: Recorder = pkgutil.resolve_name(find_entry(name).recorder)(self._method.network)
        self._method.network = self._recorder

    def init(self, frame: Image, region: ArrayLike) -> Result:
        return self._tracker.init(frame, region)

    def update(self, frame: Image) -> Result:
        return self._tracker.update(frame)

    def explain(self, frame: Image) -> Explanation:
        looks = self._recorder.looks = list[Look]()
        try:
            result = self.update(frame)
            if not looks:
                self._recorder.search_again(self._method, cast(Any, self._tracker)._state, frame)
        finally:
            self._recorder.looks = None
        look = looks[0]  # later ones check it, or search elsewhere
        score_map, target = self._recorder.locate(self._method, look)
        views = self._views(self._model, look, target)
        return Explanation(result, look.image, look.templates, score_map, views, effect_views(look, self._model.config))
