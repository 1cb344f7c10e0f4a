"""Writing a run as it goes: the CSV, the annotated video and the masks."""

import dataclasses
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations, check_partials
from keepsight.formats.drafts import Drafts, unfinished
from keepsight.formats.locks import lock
from keepsight.formats.track_csv import TrackWriter
from keepsight.media.encoding import DEFAULT_QUALITY, Quality, VideoWriter, check_video_name
from keepsight.media.frames import Frame, Playback
from keepsight.media.images import write_labels
from keepsight.media.threads import WriteBehind
from keepsight.tracks.drawing import draw_result, target_color
from keepsight.tracks.following import Step

MAX_MASK_TARGETS = 255  # a PNG palette has 256 places, and the background takes one


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    video: Path | None = None
    masks: Path | None = None  # a folder
    rotated: bool = False  # add the rotated box's corners to the rows
    print_rows: bool = False  # write the CSV to standard output
    resume: bool = False  # go on in the CSV and the masks that an interrupted run left
    quality: Quality = DEFAULT_QUALITY  # of the video
    sound: Path | None = None  # the source, if the video is to have its sound and subtitles

    def check(self, inputs: Iterable[Path], *, targets: int, overwrite: bool) -> None:
        """Refuse outputs that would lose data or fail, without touching any."""
        if self.masks and targets > MAX_MASK_TARGETS:
            raise InputError(f"a mask image holds at most {MAX_MASK_TARGETS} targets, not {targets}")
        files, folders = [path for path in (self.csv, self.video) if path], [self.masks] if self.masks else []
        inputs = list(inputs)
        if self.resume and not overwrite and self.video and unfinished(self.video).is_file():
            raise InputError(f"{self.video}: a video cannot be continued; pass --overwrite too, to draw it again")
        overwrite = overwrite or self.resume
        check_destinations(files + self.earlier_masks(), inputs=inputs, overwrite=overwrite, folders=folders)
        check_partials(files + folders, inputs=inputs, overwrite=overwrite)
        if self.video:
            check_video_name(self.video)

    def earlier_masks(self) -> list[Path]:
        if self.masks is None or not self.masks.is_dir():
            return []
        return sorted(path for path in self.masks.iterdir() if re.fullmatch(r"\d{6,}\.png", path.name))


@contextmanager
def recording(outputs: Outputs, playback: Playback) -> Iterator[Callable[[Step], None]]:
    """Gives the function that writes a step. The outputs are closed however the block ends.

    They replace earlier outputs only if the run came to its end.
    """
    sinks: list[Callable[[Step], object]] = []

    def write(step: Step) -> None:
        for sink in sinks:
            sink(step)

    with Drafts(keep=True, resume=outputs.resume) as drafts, ExitStack() as stack:
        if outputs.csv or outputs.print_rows:
            draft = outputs.csv and drafts.file(outputs.csv)
            file = stack.enter_context(draft.open("ab", buffering=0)) if draft else _standard_output()
            if draft and draft.is_file():
                lock(file)
            header = not (outputs.resume and file.tell())
            rows = TrackWriter(file, rotated=outputs.rotated, header=header, pixel_aspect=float(playback.pixel_aspect))
            sinks.append(lambda step: rows.write(step.rows()))
        if outputs.video:
            draft = drafts.file(outputs.video)
            video = VideoWriter(outputs.video, playback, draft=draft, quality=outputs.quality, sound=outputs.sound)
            drawing = WriteBehind[Step](lambda step: video.write(annotated(step)), video.close)
            sinks.append(stack.enter_context(closing(drawing)).put)
        if outputs.masks:
            folder = drafts.folder(outputs.masks, outputs.earlier_masks())
            sinks.append(stack.enter_context(closing(WriteBehind[Step](partial(write_masks, folder)))).put)
        yield write


def annotated(step: Step) -> Frame:
    """A copy of the frame with the results drawn on it."""
    image = step.frame.image.copy()
    for place, label, result in step.placed():
        draw_result(image, result, label, target_color(place))
    return dataclasses.replace(step.frame, image=image)


def write_masks(folder: Path, step: Step) -> None:
    """A palette PNG, named after the frame, in which the n-th target has index n. A smaller mask covers a larger."""
    labels = np.zeros(step.frame.image.shape[:2], np.uint8)
    masks = [(place, result.mask) for place, _, result in step.placed() if result.mask is not None and result.visible]
    for place, mask in sorted(masks, key=lambda placed: -np.count_nonzero(placed[1])):
        labels[mask] = place + 1
    count = len(step.labels or step.results)
    colors = [(255, 255, 255)] if count == 1 else [target_color(place) for place in range(count)]
    write_labels(mask_path(folder, step.frame.index), labels, np.array([(0, 0, 0), *colors]))


def mask_path(folder: Path, frame: int) -> Path:
    return folder / f"{frame:06d}.png"


def _standard_output() -> IO[bytes]:
    """Unbuffered, so that a failed write leaves nothing behind for Python to fail on again as it exits."""
    return getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
