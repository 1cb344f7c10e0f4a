"""Running trackers over frames."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.media.frames import Frame
from keepsight.trackers.base import Result, Tracker
from keepsight.tracking.targets import Target


@dataclass(frozen=True)
class Step:
    """One frame, and each target's result in it by label."""

    frame: Frame
    results: dict[str, Result]

    def rows(self) -> list[TrackRow]:
        return [
            TrackRow(self.frame.index, self.frame.time, label, result.box, result.score, result.visible, result.polygon)
            for label, result in self.results.items()
        ]


def follow(frames: Iterable[Frame], targets: Mapping[str, Target], tracker: Tracker) -> Generator[Step, None, None]:
    """Start every target on the first frame and follow it through the rest. `tracker` lends its weights only."""
    trackers = {label: tracker.spawn() for label in targets}
    for count, frame in enumerate(frames):
        if count == 0:
            yield Step(frame, {label: _start(each, frame, targets[label]) for label, each in trackers.items()})
        else:
            yield Step(frame, {label: each.update(frame.image) for label, each in trackers.items()})


def _start(tracker: Tracker, frame: Frame, target: Target) -> Result:
    try:
        return tracker.init(frame.image, target.region)
    except InputError as error:
        if target.origin is None:
            raise
        raise InputError(f"{target.origin}: {error}") from error
