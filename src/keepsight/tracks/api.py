"""`keepsight.track`."""

from collections.abc import Generator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from keepsight.loading import create
from keepsight.methods.base import Result

if TYPE_CHECKING:
    from keepsight.media.sources import Location


@dataclass(frozen=True, kw_only=True)
class FrameResult(Result):
    """A result that knows its frame."""

    frame: int  # counted from 0
    time: float  # seconds since frame 0


def track(
    source: "Location",
    box: ArrayLike,
    *,
    tracker: str | None = None,
    start: int | timedelta = 0,
    end: int | timedelta | None = None,
    fps: float | None = None,
    **options: Any,
) -> Generator[FrameResult, None, None]:
    """Follow one target, giving a result for each frame, the first included.

    Args:
        source: a video file, a folder of frames, a camera's number or a stream's URL.
        box: the target in frame `start`: (x, y, w, h), a polygon or a mask.
        tracker: one of the names that `keepsight list` shows. The default is that of `create`.
        start, end: the first and the last frame to track, each as its number or a time at which it is on the screen.
        fps: the rate at which the frames were taken, in place of a file's own or the 30 of a folder.
        options: passed to `create`, such as `weights`, `device` or `masks`.

    Raises:
        InputError: if an input is refused, or after the last frame of a source that is damaged, cut or lost.
    """
    # Programs that bring their own frames need not wait for FFmpeg to load.
    from keepsight.media.sources import open_source
    from keepsight.tracks.following import follow
    from keepsight.tracks.targets import Target

    options.pop("color", None)  # it describes the caller's arrays, and there are none
    follower = create(tracker, **options)
    with open_source(source, start=start, end=end, fps=fps, ahead=True) as frames:
        for step in follow(frames, {"1": Target(box)}, follower):
            yield FrameResult(**vars(step.results["1"]), frame=step.frame.index, time=step.frame.time)
