"""Where a frame's time goes."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

from keepsight.arrays import Array, Image
from keepsight.runtime.network import Network
from keepsight.tracker import Tracker


class Stages(NamedTuple):
    """Seconds for one frame. A tracker without a network has only a `tracker` time, and zeros for its parts."""

    decode: float
    crop: float  # all that comes before the network's first call
    network: float
    post: float  # the rest, with any later crop for a template
    tracker: float  # those three together
    whole: float  # with decoding


class _TimedNetwork(Network):
    def __init__(self, network: Network, calls: list[tuple[float, float]]) -> None:
        self._network, self.description = network, network.description
        self._calls = calls  # when each began and ended

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        began = perf_counter()
        outputs = self._network(graph, *inputs)
        self._calls.append((began, perf_counter()))
        return outputs


def timed_frames(tracker: Tracker, images: Iterator[Image]) -> Iterator[Stages]:
    """Decode and track each image in turn, with a tracker that has been started. Its network stays timed."""
    method: Any = tracker.method
    calls: list[tuple[float, float]] = []
    if hasattr(method, "network"):
        method.network = _TimedNetwork(method.network, calls)
    while True:
        began, image, decoded = perf_counter(), next(images, None), perf_counter()
        if image is None:
            return
        calls.clear()
        tracker.update(image)
        ended = perf_counter()
        crop, inside = (calls[0][0] - decoded if calls else 0.0), sum(end - start for start, end in calls)
        post = ended - decoded - crop - inside if calls else 0.0
        yield Stages(decoded - began, crop, inside, post, ended - decoded, ended - began)
