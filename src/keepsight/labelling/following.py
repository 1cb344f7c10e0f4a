"""Running SAM 2.1 over the frames of one shot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from keepsight.arrays import Array, Floats, Image
from keepsight.nn.sam2 import Features, Memory, Prediction, Sam2Video

LOGIT_LIMIT = 32.0


class Run(NamedTuple):
    """An object to follow from a mask, forwards or backwards."""

    logits: Floats  # (n, n), in the first of the frames
    frames: range


class Followed(NamedTuple):
    """The masks of a run, one for each of its frames. They are empty where the model finds the object hidden."""

    logits: Floats  # (frames, n, n) float16
    quality: Floats  # (frames,)


class Shot:
    """Frames without a cut between them. Each passes through the image encoder once, whatever is followed in it."""

    def __init__(self, model: Sam2Video, images: Sequence[Image]) -> None:
        """`images` have the model's size. Make and use a shot within `model.inference`."""
        self.model, self.images = model, images
        self.device = model.device
        batches = torch.from_numpy(np.stack(images)).to(self.device).split(1 if self.device.type == "cpu" else 16)
        self._features = Features(*map(torch.cat, zip(*map(model.encode, batches), strict=True)))

    def __len__(self) -> int:
        return len(self.images)

    def features(self, frames: slice | torch.Tensor) -> Features:
        return Features(*(maps[frames] for maps in self._features))

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def follow(self, runs: Sequence[Run]) -> list[Followed]:
        """All runs advance together, each through its own frames, and nothing leaves the device until they end."""
        if not runs:
            return []
        # With the longest first, those that go on are always the first rows of the batch.
        order = sorted(range(len(runs)), key=lambda run: -len(runs[run].frames))
        lengths = np.array([len(runs[run].frames) for run in order])
        schedule = np.zeros((lengths[0], len(runs)), np.int64)
        for row, run in enumerate(order):
            schedule[: lengths[row], row] = runs[run].frames
        frames = self.tensor(schedule)
        first = self.tensor(np.stack([runs[run].logits for run in order], dtype=np.float32))
        logits = torch.zeros((*schedule.shape, *first.shape[1:]), dtype=torch.float16, device=self.device)
        quality = torch.ones(schedule.shape, device=self.device)
        logits[0] = first
        memory = self.model.start_from_masks(self.features(frames[0]), self.model.enlarged(first) > 0)
        for step in range(1, len(schedule)):
            count = int((lengths > step).sum())
            going = Memory(*(part[:count] for part in memory))
            found, memory = self.model.step(self.features(frames[step, :count]), going)
            logits[step, :count], quality[step, :count] = bounded_logits(found), found.quality
        all_logits, all_quality = logits.cpu().numpy(), quality.cpu().numpy()
        return [
            Followed(all_logits[: lengths[row], row], all_quality[: lengths[row], row]) for row in np.argsort(order)
        ]


def bounded_logits(prediction: Prediction) -> torch.Tensor:
    return prediction.logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT)
