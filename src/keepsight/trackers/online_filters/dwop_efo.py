"""DWOP-EFO: ATOM or DiMP with a mask and a rotated box, from which the filter learns a tighter label."""

import math
from dataclasses import replace
from typing import Any

from keepsight.configs.online_filters import DwopEfoAtomConfig, DwopEfoDimpConfig
from keepsight.geometry.boxes import Box
from keepsight.geometry.pictures import Pixels
from keepsight.geometry.polygons import polygon_area
from keepsight.runtime.network import Network
from keepsight.segmentation.choice import open_outliner
from keepsight.trackers.base import Result
from keepsight.trackers.online_filters.atom import Atom
from keepsight.trackers.online_filters.base import Label, OnlineFilter
from keepsight.trackers.online_filters.dimp import Dimp


class _DwopEfo(OnlineFilter[Any]):
    def __init__(self, config: DwopEfoAtomConfig | DwopEfoDimpConfig, network: Network) -> None:
        super().__init__(config, network)
        if config.segment_with != "none":
            self.outliner = open_outliner(config.segment_with, config=config.outline)

    def _concluded(self, frame: Pixels, result: Result) -> tuple[Result, Label]:
        if self.outliner is None or not result.visible:
            return super()._concluded(frame, result)
        outline, label = self.outliner.outline(frame, result.box), Label(result.box)
        if outline.fitted and self.config.shrink_labels:
            upright = Box.around(outline.polygon)
            label = Label(upright, math.sqrt(polygon_area(outline.polygon) / upright.area))
        return replace(result, mask=outline.mask, polygon=outline.polygon), label


class DwopEfoAtom(_DwopEfo, Atom):
    pass


class DwopEfoDimp(_DwopEfo, Dimp):
    pass
