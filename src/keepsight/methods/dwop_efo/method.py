"""DWOP-EFO: ATOM or DiMP with a mask and a rotated box, from which the filter learns a tighter label."""

import math
from dataclasses import replace
from typing import Any

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import polygon_area
from keepsight.methods.atom.method import Atom
from keepsight.methods.base import Result
from keepsight.methods.dimp.method import Dimp
from keepsight.methods.dwop_efo.config import DwopEfoAtomConfig, DwopEfoDimpConfig
from keepsight.methods.filters.method import Label, OnlineFilter, OnlineFilterState
from keepsight.runtime.network import Network
from keepsight.segmentation.choice import open_outliner


class _DwopEfo(OnlineFilter[Any]):
    def __init__(self, config: DwopEfoAtomConfig | DwopEfoDimpConfig, network: Network) -> None:
        super().__init__(config, network)
        if config.segment_with != "none":
            self.outliner = open_outliner(config.segment_with, config=config.outline)

    def start(self, frame: Image, box: Box) -> OnlineFilterState:
        state = super().start(frame, box)
        state.description = self.outliner.describe(frame, box) if self.outliner else None
        return state

    def _concluded(self, state: OnlineFilterState, frame: Image, result: Result) -> tuple[Result, Label]:
        if self.outliner is None or not result.visible:
            return super()._concluded(state, frame, result)
        outline, label = self.outliner.outline(frame, result.box, state.description), Label(result.box)
        if outline.fitted and self.config.shrink_labels:
            upright = Box.around(outline.polygon)
            label = Label(upright, math.sqrt(polygon_area(outline.polygon) / upright.area))
        return replace(result, mask=outline.mask, polygon=outline.polygon), label


class DwopEfoAtom(_DwopEfo, Atom):
    pass


class DwopEfoDimp(_DwopEfo, Dimp):
    pass
