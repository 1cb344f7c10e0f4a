"""TransT and TransT-DPE. Their windows, padding and clamping differ from those of the other template trackers."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import MIN_SIDE, crop_on_colour, square_by_area, square_by_margin
from keepsight.methods.base import Result
from keepsight.methods.decoding import Detection, decode_tokens
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.methods.templates.method import marking
from keepsight.methods.templates.notes import MEMORY, PLACING
from keepsight.methods.transt.config import TranstConfig
from keepsight.runtime.network import Arrays, Network

_CROPS = """Crop a square around the box's centre, of side ceil(sqrt((w + m) * (h + m))) with
m = (factor - 1) * (w + h) / 2, on whole pixels, with the first frame's mean colour outside the frame, and resize it
bilinearly. The template has factor {template_factor} and {template_size} px. The search image has factor
{search_factor} and {search_size} px, around the last box. With area_crops, which here is {area_crops}, the side is
ceil(factor * sqrt(w * h)) instead."""

_TOKENS = """A cell's score is softmax(class_logits)[0]. Choose the cell with the highest
(1 - {window_share}) * score + {window_share} * window, where the window is the outer product of hanning(n) with itself
for n by n cells. Its sigmoid(box_logits) is centre x, centre y, w, h."""


@dataclass
class TranstState:
    box: Box
    padding_colour: tuple[int, ...]  # the first frame's mean
    memory: tuple[Array, ...]


class Transt(NetworkMethod[TranstState]):
    export_notes = _CROPS, MEMORY, _TOKENS, PLACING

    def __init__(self, config: TranstConfig, network: Network) -> None:
        self.config, self.network = config, network
        self._square = square_by_area if config.area_crops else square_by_margin
        self._window = np.outer(*[np.hanning(config.search_cells)] * 2)

    def start(self, frame: Image, box: Box) -> TranstState:
        colour = tuple(int(total) // frame[..., 0].size for total in cv2.sumElems(frame)[:3])
        square = self._square(box, self.config.template_factor)
        image = crop_on_colour(frame, square, self.config.template_size, colour)
        crop = image, *marking(box.relative_to(square.box), self.config)
        return TranstState(box, colour, self.network("template", *(part[None, None] for part in crop)))

    def prepare(self, state: TranstState, frame: Image) -> Call:
        square = self._square(state.box, self.config.search_factor)
        image = crop_on_colour(frame, square, self.config.search_size, state.padding_colour)
        return Call("search", (image[None], *state.memory), square.centred_on(state.box))

    def finish(self, state: TranstState, frame: Image, call: Call, outputs: Arrays) -> Result:
        box, score, _ = self.decode(*(output[0] for output in outputs))
        box = box.placed_in(call.context)
        limits = frame.shape[1::-1]
        state.box = Box.from_centre(*np.clip(box.centre, 0, limits), *np.minimum(box[2:], limits).clip(MIN_SIDE))
        return Result(state.box, score, score >= self.config.visible_score)

    def correct(self, state: TranstState, frame: Image, box: Box) -> TranstState:
        return replace(state, box=box)

    def decode(self, class_logits: Array, box_logits: Array) -> Detection:
        return decode_tokens(class_logits, box_logits, self._window, self.config.window_share)
