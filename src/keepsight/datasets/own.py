"""Reading a user's own sequences: a video or frames, and one box file."""

from pathlib import Path

from keepsight.datasets.davis import MaskFiles
from keepsight.datasets.files import VIDEO_SUFFIXES, box_files, files_with, frames_in, read_truth
from keepsight.datasets.frames import Frames, ImageFrames, VideoFrames
from keepsight.datasets.ranges import FrameRange
from keepsight.datasets.sequence import Sequence
from keepsight.errors import InputError
from keepsight.media.images import list_frames


def folder_sequence(folder: Path, span: FrameRange | None) -> Sequence:
    """A folder that holds the box file, the frames, and perhaps `masks/` with a picture for each frame."""
    file, *others = box_files(folder)
    if others:
        raise InputError(f"{folder}: cannot tell whether the truth is {file.name} or {others[0].name}; keep one there")
    boxes, regions = read_truth(file)
    masks = MaskFiles(list_frames(folder / "masks")) if (folder / "masks").is_dir() else None
    if masks is not None and len(masks.files) != len(boxes):
        raise InputError(f"{folder / 'masks'}: has {len(masks.files)} masks, but {file.name} has {len(boxes)} rows")
    return Sequence(folder.name, file, _within(frames_in(folder), span), boxes, regions, masks)


def file_sequence(file: Path, span: FrameRange | None) -> Sequence:
    """A box file, beside a video or a folder of frames with the same name."""
    videos = [video for video in files_with(file.parent, VIDEO_SUFFIXES) if video.stem == file.stem]
    frames = VideoFrames(videos[0]) if videos else ImageFrames(file.parent / (span.folder if span else file.stem))
    return Sequence(file.stem, file, _within(frames, span), *read_truth(file))


def _within(frames: Frames, span: FrameRange | None) -> Frames:
    if span is None:
        return frames
    if not isinstance(frames, ImageFrames):
        raise InputError(f"{frames}: a range of frames applies only to numbered images")
    return ImageFrames(frames.folder, span)
