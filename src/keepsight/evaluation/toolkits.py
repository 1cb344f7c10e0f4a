"""Letting other toolkits drive our trackers: VOT's through TraX, and GOT-10k's through its tracker interface."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Array, Floats, Image
from keepsight.errors import InputError, KeepsightError
from keepsight.evaluation.specs import TrackerSpec, digest
from keepsight.geometry.regions import RunLengthMask
from keepsight.loading import create
from keepsight.media.images import read_image
from keepsight.methods.base import Result
from keepsight.methods.registry import DEFAULT_TRACKER
from keepsight.tracker import Tracker

TRAX_REGIONS = ("rectangle", "polygon", "mask")


class Got10kTracker:
    """What the experiments of the `got10k` package expect of a tracker.

    Args:
        tracker, options: as for `keepsight.create`.
        name: the toolkit keeps results under it and never runs them again, so the default ends in a hash of the
            weights, options and versions.
    """

    is_deterministic = True

    def __init__(self, tracker: str = DEFAULT_TRACKER, *, name: str | None = None, **options: Any) -> None:
        self._tracker = create(tracker, **options)
        weights = options.pop("weights", None)
        identity = TrackerSpec(tracker, tracker, Path(weights) if weights else None).identity
        self.name = name or f"{tracker}-{digest([identity, options])[:8]}"

    def init(self, image: ArrayLike, box: ArrayLike) -> None:
        self._tracker.init(_as_frame(image), box)

    def update(self, image: ArrayLike) -> Floats:
        return np.array(self._tracker.update(_as_frame(image)).box)

    def track(
        self, img_files: Sequence[str | os.PathLike[str]], box: ArrayLike, visualize: bool = False
    ) -> tuple[Floats, Floats]:
        """A box (n, 4) and the seconds taken (n,) for each frame."""
        if visualize:
            raise InputError("visualize is not supported; keepsight track --video draws the boxes")
        boxes, seconds = [], []
        for index, image in enumerate(map(read_image, img_files)):
            began = time.perf_counter()
            boxes.append((self._tracker.update(image) if index else self._tracker.init(image, box)).box)
            seconds.append(time.perf_counter() - began)
        return np.array(boxes), np.array(seconds)


def serve_trax(tracker: Tracker, name: str, region: str = "rectangle") -> None:
    """Answer a TraX client until it quits. Regions other than rectangles need a tracker that gives masks."""
    import trax

    try:
        server = trax.Server([region], [trax.Image.PATH], tracker_name=name)
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            try:
                image = read_image(request.image["color"].path())
                starting = request.type == trax.TraxStatus.INITIALIZE
                result = (
                    tracker.init(image, _from_trax(request.objects[0][0], image)) if starting else tracker.update(image)
                )
            except KeepsightError as error:
                server.quit(reason=str(error))
                raise
            server.status([(_to_trax(result, region), {"confidence": result.score})])
    except trax.TraxException as error:
        raise KeepsightError(f"the TraX exchange broke off: {error}") from error


def _from_trax(region: Any, image: Image) -> Array:
    if region.type == "mask":
        window = RunLengthMask.encode(region.array() > 0)
        left, top = region.offset()
        return window.decode(image.shape[1], image.shape[0], -left, -top)
    return np.array(
        [region.get(index) for index in range(region.size())] if region.type == "polygon" else region.bounds()
    )


def _to_trax(result: Result, region: str) -> Any:
    import trax

    if region == "rectangle":
        return trax.Rectangle.create(*result.box)
    assert result.polygon is not None
    assert result.mask is not None
    if region == "polygon":
        return trax.Polygon.create([(x, y) for x, y in result.polygon.tolist()])
    return trax.Mask.create(np.ascontiguousarray(result.mask, np.uint8))


def _as_frame(image: Any) -> Image:
    """The toolkit passes PIL images, some of them grey or with a palette."""
    return np.asarray(image.convert("RGB") if hasattr(image, "convert") else image)
