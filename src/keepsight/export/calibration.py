"""Tracking through some frames, to learn the ranges that an export's int8 graphs must cover."""

import math
import pkgutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.datasets import find_datasets
from keepsight.errors import InputError
from keepsight.export.int8 import RecordingNetwork, quantise_graph
from keepsight.geometry.starts import checked_start
from keepsight.media.sources import open_source
from keepsight.methods.entry import Entry
from keepsight.progress import progress
from keepsight.runtime.openvino import OpenvinoNetwork
from keepsight.runtime.slots import with_slots
from keepsight.tracker import Tracker
from keepsight.weights.exports import Manifest

MIN_CLIP_FRAMES = 3  # tracked in each sequence of a dataset


class Clip(NamedTuple):
    frames: Iterable[Image]  # read when they are needed
    region: Floats  # the target in the first


def video_clips(source: str, regions: Sequence[Floats], frames: int) -> list[Clip]:
    """Each target from the start of the video, with `frames` tracked frames among them."""

    def read() -> Iterable[Image]:
        with open_source(source, end=math.ceil(frames / len(regions))) as video:
            yield from (frame.image for frame in video if not frame.damaged)

    with open_source(source, end=0) as video:  # a mistake is refused now, not after the conversion
        height, width, _ = next(iter(video)).image.shape
    for region in regions:
        checked_start(region, width=width, height=height)
    return [Clip(read(), region) for region in regions]


def dataset_clips(root: Path, frames: int) -> list[Clip]:
    """The start of each sequence, or of as many as `frames` allows, spread over the dataset."""
    readers = [read for dataset in find_datasets(root, training=True) for read in dataset.readers.values()]
    count = min(len(readers), math.ceil(frames / MIN_CLIP_FRAMES))
    clips = []
    for index in range(count):
        sequence = readers[index * len(readers) // count]()
        for first in np.flatnonzero(sequence.visible)[:1].tolist():
            wanted = range(first, len(sequence))[: 1 + math.ceil(frames / count)]
            clips.append(Clip(sequence.frames.read(wanted), sequence.boxes[first]))
    return clips


def add_int8(folder: Path, entry: Entry, config: Any, clips: Iterable[Clip]) -> None:
    """Quantise the graphs that see pixels."""
    manifest = Manifest.read(folder)
    network = RecordingNetwork(OpenvinoNetwork(folder, "float32"))
    tracker = Tracker(pkgutil.resolve_name(entry.method)(config, with_slots(network, manifest)))
    for clip in progress(clips, None, "calibrated on", unit="clip"):
        for index, frame in enumerate(clip.frames):
            if index == 0:
                tracker.init(frame, clip.region)
            else:
                tracker.update(frame)
    calls = {graph: network.calls[graph] for graph in manifest.image_graphs if graph not in tracker.method.rare_graphs}
    float_head = tracker.method.float_head
    del tracker, network
    for graph, inputs in calls.items():
        if not inputs:
            raise InputError("calibration needs a target in at least two frames that differ")
        quantise_graph(folder, graph, inputs, float_head=float_head)
