"""Following targets by SAM 2.1's masks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from keepsight.arrays import Floats, Image
from keepsight.configs.sam2 import Sam2Config
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import pixel_span
from keepsight.geometry.windows import sample_window
from keepsight.methods.base import Method, Result
from keepsight.methods.network_method import MAX_BATCH
from keepsight.nn.sam2 import Features, Memory
from keepsight.segmentation.base import Segment
from keepsight.segmentation.logits import boxed_mask, without_specks
from keepsight.segmentation.sam2 import open_sam2


@dataclass
class Sam2State:
    memory: Memory
    box: Box  # where it was last seen
    segment: Segment  # in the latest frame


class Sam2(Method[Sam2State]):
    """The box is the one around the mask, so it covers only what shows of the target."""

    def __init__(self, config: Sam2Config, weights: Path | None, device: str, precision: str | None) -> None:
        self.config, self.model = config, open_sam2(config, weights, device, precision)
        self.description = f"torch {device} {str(self.model.precision).removeprefix('torch.')}"
        # A CPU gains nothing from a batch, and one target's attention alone takes much memory.
        self.batch = 1 if self.model.device.type == "cpu" else MAX_BATCH
        self._encoded: tuple[Image, Features] | None = None

    def start(self, frame: Image, box: Box) -> Sam2State:
        with self.model.inference():
            features, corners = self._features(frame), self._corners(frame, box)
            found, memory = self.model.start_from_boxes(features, corners)
            if not (found.logits > 0).any():  # the user says that something is there, so the box stands in for it
                mask = torch.zeros((self.model.size,) * 2, dtype=torch.bool, device=self.model.device)
                scaled = Box.from_xyxy(*corners[0].tolist())
                mask[pixel_span(Box.from_centre(*scaled.centre, max(scaled.w, 1), max(scaled.h, 1)), mask.shape)] = True
                memory = self.model.start_from_masks(features, mask[None])
        return Sam2State(memory, box, _segment(frame, found.logits[0].cpu().numpy()))

    def correct(self, state: Sam2State, frame: Image, box: Box) -> Sam2State:
        """The first frame stays in the memory. The latest ones, which may show the wrong object, make way for this."""
        started = self.start(frame, box)
        old, new = state.memory, started.memory
        maps = torch.cat([old.maps[:, :1], new.maps], 1)[:, -self.model.memories :]
        pointers = torch.cat([old.pointers[:, :1], new.pointers], 1)
        return replace(started, memory=Memory(maps, pointers, old.age + 1))

    def step(self, state: Sam2State, frame: Image) -> Result:
        return self.step_all([state], frame)[0]

    def step_all(self, states: Sequence[Sam2State], frame: Image) -> list[Result]:
        alike: dict[object, list[Sam2State]] = defaultdict(list)  # younger targets have shorter memories
        for state in states:
            alike[state.memory.maps.shape, state.memory.pointers.shape].append(state)
        batches = [group[at : at + self.batch] for group in alike.values() for at in range(0, len(group), self.batch)]
        results = {}
        with self.model.inference():
            features = self._features(frame)
            for batch in batches:
                memories = Memory(*map(torch.cat, zip(*(state.memory for state in batch), strict=True)))
                found, memories = self.model.step(features, memories)
                logits, scores = found.logits.cpu().numpy(), (found.quality * found.presence.sigmoid()).tolist()
                for row, state in enumerate(batch):
                    state.memory = Memory(*(part[row : row + 1].clone() for part in memories))
                    results[id(state)] = self._result(state, frame, logits[row], scores[row])
        return [results[id(state)] for state in states]

    def own_segment(self, state: Sam2State) -> Segment:
        return state.segment

    def _result(self, state: Sam2State, frame: Image, logits: Floats, score: float) -> Result:
        state.segment = _segment(frame, logits)
        found = boxed_mask(state.segment.logits, frame.shape[1], frame.shape[0])
        if found is not None:
            state.box = found[0]
        return Result(state.box, score, found is not None)

    def _features(self, frame: Image) -> Features:
        """The last frame's are kept, so that targets which start in it, or are updated one by one, share them too."""
        image, last = sample_window(frame, _whole(frame), self.model.size), self._encoded
        if last is None or not np.array_equal(image, last[0]):
            last = self._encoded = image, self.model.encode(torch.from_numpy(image)[None].to(self.model.device))
        return last[1]

    def _corners(self, frame: Image, box: Box) -> torch.Tensor:
        corners = np.clip([box.relative_to(_whole(frame)).xyxy], 0, 1) * self.model.size
        return torch.tensor(corners, dtype=torch.float32, device=self.model.device)


def _whole(frame: Image) -> Box:
    return Box(0, 0, frame.shape[1], frame.shape[0])


def _segment(frame: Image, logits: Floats) -> Segment:
    return Segment(without_specks(logits), _whole(frame))
