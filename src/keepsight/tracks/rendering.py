"""A saved track on its video: drawn, blurred out, or followed by a crop."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.drafts import Drafts
from keepsight.formats.track_csv import TrackRow
from keepsight.media.encoding import DEFAULT_QUALITY, Quality, VideoWriter
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.media.threads import ReadAhead, WriteBehind
from keepsight.tracks.blurring import blur, blur_target, check_timing, whole_blurs
from keepsight.tracks.drawing import draw_result, target_color
from keepsight.tracks.framing import Framing, following_crop
from keepsight.tracks.keyframes import read_spans
from keepsight.tracks.saved import SavedTrack
from keepsight.tracks.scaling import Size
from keepsight.tracks.work import unpacked_result

Rows = dict[str, TrackRow]  # those of one frame, by label


@dataclasses.dataclass(frozen=True)
class Style:
    draw: bool = False
    blur: bool = False
    absent: Sequence[range] = ()  # frames in which a target that is not seen is not there, and needs no blur
    allow_gaps: bool = False  # frames without a row for a target need no blur for it
    crop: bool = False  # `crop_size` and `aspect` imply it
    crop_size: Size | None = None
    aspect: Fraction | None = None  # width over height; the window is then as large as the frame allows
    size: Size | None = None  # of the new video
    quality: Quality = DEFAULT_QUALITY
    sound: bool = True  # and subtitles

    @property
    def crops(self) -> bool:
        return bool(self.crop or self.crop_size or self.aspect)


def render_video(
    footage: Footage,
    track: SavedTrack,
    path: Path,
    style: Style,
    frames: range | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
    *,
    keep: bool = False,
) -> None:
    """Write the `frames` of the footage, by default all.

    `progress` is told after each frame how many are done, and of how many. It cancels by raising. A file at `path`
    then stays as it was, and what was rendered is dropped, unless it is to `keep`.

    Raises:
        DamagedFramesError: once the video is complete, if some of its frames could not be shown.
    """
    wanted = range(footage.length) if frames is None else frames
    frames = range(wanted.start, min(wanted.stop, footage.length))
    framing, hidden = _framing(footage, track, style), np.zeros(frames.stop, bool)
    if style.blur:
        check_timing(track, footage)
        for stretch in whole_blurs(track, frames, style.absent):
            hidden[stretch.frames.start : stretch.frames.stop] |= stretch.reason != "untracked" or not style.allow_gaps
    playback = dataclasses.replace(footage.playback, pixel_aspect=framing.pixel_aspect)
    colors = {label: target_color(place) for place, label in enumerate(track.labels)}

    def finished(frame: Frame, before: Rows, rows: Rows, after: Rows) -> Frame:
        if hidden[frame.index]:
            blur(frame.image)
        elif style.blur:
            for label, row in rows.items():
                blur_target(frame.image, row, (near[label] for near in (before, after) if label in near))
        image = framing.image(frame.image, frame.index)
        for label, row in rows.items() if style.draw else ():
            draw_result(image, framing.result(unpacked_result(row, frame), frame.index), label, colors[label])
        return dataclasses.replace(frame, image=image)

    with Drafts(keep=keep) as drafts, closing(ReadAhead(read_spans(footage, [frames]))) as pictures:
        sound = footage.path if style.sound else None
        video = VideoWriter(path, playback, draft=drafts.file(path), quality=style.quality, sound=sound)
        with closing(WriteBehind(video.write, video.close)) as writer:
            for frame, rows in zip(pictures, _rows_around(track, frames), strict=True):
                writer.put(finished(frame, *rows))
                progress(frame.index - frames.start + 1, len(frames))
        footage.check_read(wanted)


def _framing(footage: Footage, track: SavedTrack, style: Style) -> Framing:
    if style.crop_size and style.aspect:
        raise InputError("--crop-size and --aspect both set the window's shape; for the video's size, use --size")
    aspect = style.aspect or (Fraction(*style.size) if style.size else None)
    crop = following_crop(track, footage, style.crop_size, aspect, largest=bool(style.aspect)) if style.crops else None
    return Framing(footage, crop, style.size)


def _rows_around(track: SavedTrack, frames: range) -> Iterator[tuple[Rows, Rows, Rows]]:
    """For each frame, the rows of the frame before, its own and those of the frame after."""
    each = _rows_by_frame((row for row in track.rows() if not row.absent), range(frames.start - 1, frames.stop + 1))
    before, rows = next(each), next(each)
    for after in each:
        yield before, rows, after
        before, rows = rows, after


def _rows_by_frame(rows: Iterable[TrackRow], frames: range) -> Iterator[Rows]:
    groups = chain(groupby(rows, lambda row: row.frame), [(frames.stop, iter(()))])
    number, group = next(groups)
    for frame in frames:
        while number < frame:
            number, group = next(groups)
        yield {row.target: row for row in group} if number == frame else {}
