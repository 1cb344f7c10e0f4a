"""The loop that the published template trackers share: crop, run the network, decode, clip, renew the templates."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.crops import Square, clip_to_frame, crop_on_black, square_by_area
from keepsight.methods.base import Result
from keepsight.methods.decoding import Detection, decode_centre, decode_corners
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.methods.templates.config import TemplateConfig
from keepsight.methods.templates.notes import CENTRE, CORNERS, MEMORY, PLACING, SQUARES
from keepsight.methods.templates.policies import TemplatePolicy
from keepsight.runtime.network import Arrays, Network

Config = TypeVar("Config", bound=TemplateConfig)
Crop = tuple[Array, ...]  # an image and whatever else the network needs with it, without a batch axis


def marking(target: Box, config: TemplateConfig) -> Crop:
    """What a `marked` network takes with a template, from the box in fractions of it. Other networks take nothing."""
    return (cell_coverage(target, config.template_cells).astype(np.float32),) if config.marked else ()


@dataclass
class TemplateState:
    box: Box
    policy: TemplatePolicy[Crop]
    memory: tuple[Array, ...]  # the network's encoding of the policy's templates
    carried: tuple[Array, ...] = ()  # inputs of the next search that came from the last one
    frames: int = 0


class TemplateMethod(NetworkMethod[TemplateState], Generic[Config]):
    """Runs a `TemplateModel`. A tracker gives `decode`, and overrides the other public steps where it differs."""

    def __init__(self, config: Config, network: Network) -> None:
        self.config, self.network = config, network

    def start(self, frame: Image, box: Box) -> TemplateState:
        policy = self.new_policy(self.cut_template(frame, box))
        return TemplateState(box, policy, self._encode(policy))

    def prepare(self, state: TemplateState, frame: Image) -> Call:
        square = square_by_area(state.box, self.config.search_factor)
        crop = self.cut(frame, square, self.config.search_size)
        return Call(
            "search", (*(part[None] for part in crop), *state.carried, *state.memory), square.centred_on(state.box)
        )

    def finish(self, state: TemplateState, frame: Image, call: Call, outputs: Arrays) -> Result:
        self.carry(state, outputs)
        box, score, _ = self.decode(*(output[0] for output in outputs))
        height, width = frame.shape[:2]
        state.box = clip_to_frame(box.placed_in(call.context), width=width, height=height)
        state.frames += 1
        if state.policy.observe(state.frames, score, lambda: self.cut_template(frame, state.box)):
            state.memory = self._encode(state.policy)
        return Result(state.box, score, score >= self.config.visible_score)

    def correct(self, state: TemplateState, frame: Image, box: Box) -> TemplateState:
        return replace(state, box=box)

    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        return TemplatePolicy(first)

    def cut(self, frame: Image, square: Square, size: int) -> Crop:
        return (crop_on_black(frame, square, size),)

    def cut_template(self, frame: Image, box: Box) -> Crop:
        square = square_by_area(box, self.config.template_factor)
        crop = self.cut(frame, square, self.config.template_size)
        return *crop, *marking(self.target_within(square, box), self.config)

    def target_within(self, square: Square, box: Box) -> Box:
        """Where a template shows the box, in fractions of the template."""
        return box.relative_to(square.box)

    def carry(self, state: TemplateState, outputs: tuple[Array, ...]) -> None:
        """Keep what the next search needs of this one's outputs."""

    @abstractmethod
    def decode(self, *outputs: Array) -> Detection:
        """The target, from the outputs of the search graph for one image."""

    def _encode(self, policy: TemplatePolicy[Crop]) -> tuple[Array, ...]:
        return self.network("template", *(np.stack(parts)[None] for parts in zip(*policy.templates, strict=True)))


class CentreMethod(TemplateMethod[Config]):
    """For a network with a centre head. With one fixed template, this is OSTrack."""

    export_notes: tuple[str, ...] = SQUARES, MEMORY, CENTRE, PLACING

    def decode(self, *outputs: Array) -> Detection:
        score_logits, size_logits, offsets, *_ = outputs
        hann = np.hanning(len(score_logits) + 2)[1:-1]
        return decode_centre(score_logits, size_logits, offsets, np.outer(hann, hann))


class CornerMethod(TemplateMethod[Config]):
    """For a network with a corner head, and perhaps a score head."""

    export_notes: tuple[str, ...] = SQUARES, MEMORY, CORNERS, PLACING

    def decode(self, *outputs: Array) -> Detection:
        return decode_corners(*outputs)
