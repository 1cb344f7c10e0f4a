"""Which legs a wish of the user comes down to, given what has been tracked already."""

from keepsight.tracking.keyframes import Leg
from keepsight.tracking.work import Work


def origin_at(work: Work, target: int, frame: int) -> int | None:
    found = work.query("SELECT origin FROM boxes WHERE target = ? AND frame = ?", target, frame)
    return found[0][0] if found else None


def extent(work: Work, target: int, origin: int) -> range:
    """The frames that were tracked from a keyframe. There are no gaps in them."""
    first, last = (
        work.query(f"SELECT {end}(frame) FROM boxes WHERE target = ? AND origin = ?", target, origin)[0][0]
        for end in ("min", "max")
    )
    return range(first, last + 1)


def forwards(work: Work, frame: int, length: int) -> list[Leg]:
    """Every target's unfinished legs from `frame` on."""
    return [
        leg
        for target in work.labels()
        for leg in work.guidance(target).forward_legs(length - 1)
        if leg.frames.stop > frame and origin_at(work, target, leg.frames[-1]) != leg.keyframe.frame
    ]


def backwards(work: Work, frame: int, selected: int | None) -> list[Leg]:
    """From every target's first keyframe.

    The selected target may run from a later keyframe, over what was tracked forwards, if `frame` is that keyframe, was
    tracked backwards from it, or lies untracked before it.
    """
    legs = []
    for target in work.labels():
        guide, origin = work.guidance(target), origin_at(work, target, frame)
        keys = guide.keyframes[:1]
        if target == selected and (origin is None or origin >= frame):
            keys = [key for key in guide.keyframes if key.frame >= frame][:1] or keys
        legs += [leg for key in keys if (leg := guide.backward_leg(key, 0)).frames[-1] < key.back_to]
    return legs


def through(work: Work, target: int, frame: int, frames: range, length: int) -> list[Leg]:
    """The legs that cover `frames` from the keyframe at `frame`."""
    guide = work.guidance(target)
    (leg,) = (leg for leg in guide.forward_legs(length - 1) if leg.keyframe.frame == frame)
    return [leg, guide.backward_leg(leg.keyframe, 0)] if frames.start < frame else [leg]


def without_masks(work: Work) -> list[Leg]:
    """The legs that were tracked without masks, as far as they went."""
    legs = []
    for target in work.labels():
        guide = work.guidance(target)
        bare = "SELECT DISTINCT origin, frame < origin FROM boxes WHERE target = ? AND mask IS NULL"
        keys = {key.frame: key for key in guide.keyframes}
        for origin, is_backward in work.query(bare, target):
            key, stop = keys[origin], extent(work, target, origin).stop
            legs.append(
                guide.backward_leg(key, key.back_to) if is_backward else Leg(guide.label, key, range(origin, stop))
            )
    return legs
