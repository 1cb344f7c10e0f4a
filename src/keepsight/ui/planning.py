"""Which tracklets a wish of the user comes down to, given what has been tracked already."""

from keepsight.tracks.following import Tracklet
from keepsight.tracks.work import WorkFile


def origin_at(work: WorkFile, target: int, frame: int) -> int | None:
    found = work.query("SELECT origin FROM boxes WHERE target = ? AND frame = ?", target, frame)
    return found[0][0] if found else None


def extent(work: WorkFile, target: int, origin: int) -> range:
    """The frames that were tracked from a keyframe. There are no gaps in them."""
    first, last = (
        work.query(f"SELECT {end}(frame) FROM boxes WHERE target = ? AND origin = ?", target, origin)[0][0]
        for end in ("min", "max")
    )
    return range(first, last + 1)


def forwards(work: WorkFile, frame: int, length: int) -> list[Tracklet]:
    """Every target's unfinished tracklets from `frame` on."""
    return [
        tracklet
        for target in work.labels()
        for tracklet in work.guidance(target).forward_tracklets(length - 1)
        if tracklet.frames.stop > frame and origin_at(work, target, tracklet.frames[-1]) != tracklet.keyframe.frame
    ]


def backwards(work: WorkFile, frame: int, selected: int | None) -> list[Tracklet]:
    """From every target's first keyframe.

    The selected target may run from a later keyframe, over what was tracked forwards, if `frame` is that keyframe, was
    tracked backwards from it, or lies untracked before it.
    """
    tracklets = []
    for target in work.labels():
        guide, origin = work.guidance(target), origin_at(work, target, frame)
        keys = guide.keyframes[:1]
        if target == selected and (origin is None or origin >= frame):
            keys = [key for key in guide.keyframes if key.frame >= frame][:1] or keys
        tracklets += [
            tracklet for key in keys if (tracklet := guide.backward_tracklet(key, 0)).frames[-1] < key.back_to
        ]
    return tracklets


def through(work: WorkFile, target: int, frame: int, frames: range, length: int) -> list[Tracklet]:
    """The tracklets that cover `frames` from the keyframe at `frame`."""
    guide = work.guidance(target)
    (tracklet,) = (tracklet for tracklet in guide.forward_tracklets(length - 1) if tracklet.keyframe.frame == frame)
    return [tracklet, guide.backward_tracklet(tracklet.keyframe, 0)] if frames.start < frame else [tracklet]


def without_masks(work: WorkFile) -> list[Tracklet]:
    """The tracklets that were tracked without masks, as far as they went."""
    tracklets = []
    for target in work.labels():
        guide = work.guidance(target)
        bare = "SELECT DISTINCT origin, frame < origin FROM boxes WHERE target = ? AND mask IS NULL"
        keys = {key.frame: key for key in guide.keyframes}
        for origin, is_backward in work.query(bare, target):
            key, stop = keys[origin], extent(work, target, origin).stop
            tracklets.append(
                guide.backward_tracklet(key, key.back_to)
                if is_backward
                else Tracklet(guide.label, key, range(origin, stop))
            )
    return tracklets
