"""What is still to be tracked for one target. A wish of the user becomes goals, and goals become passes."""

from dataclasses import dataclass, field
from functools import cached_property

from keepsight.stretches import between, merged
from keepsight.tracks.changes import ChangeDetector
from keepsight.tracks.following import Tracklet
from keepsight.tracks.work import Goal, WorkFile


@dataclass(eq=False, kw_only=True)
class Pass(Tracklet):
    """A tracklet that pauses at its goal, so that a later one can go on with its tracker."""

    target: int
    until: int
    changes: ChangeDetector = field(default_factory=ChangeDetector)

    @property
    def remaining(self) -> range:
        return self.frames[self.done : self.frames.index(self.until) + 1]

    @property
    def identity(self) -> tuple[object, ...]:
        """Passes with the same identity give the same boxes."""
        return self.target, self.keyframe.frame, self.keyframe.target, self.frames.step


class Plan:
    """Of the target as it is now: a change of its keyframes or boxes needs a new one."""

    def __init__(self, work: WorkFile, target: int) -> None:
        assert work.video is not None
        self._work, self._target, self._length = work, target, work.video.length
        self.guide = work.guidance(target)

    def open_goals(self) -> list[Goal]:
        """The stored goals that are not reached yet, cut short where another keyframe's frames begin."""
        goals = []
        for goal in self._work.goals(self._target):
            frames = self._tracklet(goal).frames
            goals.append(goal if goal.until in frames else goal._replace(until=frames[-1]))
        return [goal for goal in goals if self._work.origin_at(self._target, goal.until) != goal.origin]

    def unfinished(self) -> list[range]:
        """The frames that still need a box or a mask."""
        stretches = [stretch for _, stretch in self._unmasked()]
        for goal in self.open_goals():
            tracked = self._extent(goal.origin)
            stretches += [range(goal.until, tracked.start), range(tracked.stop, goal.until + 1)]
        return merged(stretches)

    def passes(self) -> list[Pass]:
        """Those that would finish it."""
        masks = [Goal(origin, frames[0 if frames.start < origin else -1]) for origin, frames in self._unmasked()]
        goals = sorted([*self.open_goals(), *masks], key=lambda goal: abs(goal.until - goal.origin))
        farthest = {(goal.origin, goal.until < goal.origin): goal for goal in goals}
        return [
            Pass(tracklet.label, tracklet.keyframe, tracklet.frames, target=self._target, until=goal.until)
            for goal in farthest.values()
            for tracklet in [self._tracklet(goal)]
        ]

    def forwards(self, frame: int) -> list[Goal]:
        """For each keyframe whose frames are not all tracked, from `frame` on."""
        ends = ((origin, tracklet.frames[-1]) for origin, tracklet in self._forward.items())
        return [
            Goal(origin, end, True)
            for origin, end in ends
            if end >= frame and self._work.origin_at(self._target, end) != origin
        ]

    def backwards(self, frame: int, *, replacing: bool) -> list[Goal]:
        """For each untracked stretch before a keyframe: the first one, and any that begins no later than `frame`.

        With `replacing`, a keyframe at `frame`, or one that was tracked back to it, also runs over the boxes before it.
        """
        origins = {key.back_to: key.frame for key in self.guide.keyframes}
        goals = [
            Goal(origins[gap.stop], gap.start, True)
            for gap in between(self._work.stretches(self._target), self._length)
            if gap.stop in origins and gap.start <= frame
        ]
        if replacing and (origin := self._work.origin_at(self._target, frame)) is not None and origin >= frame:
            goals.append(Goal(origin, 0, True))
        return goals

    def make_room(self, frame: int) -> list[Goal]:
        """Remove the boxes that a new keyframe takes over. Gives the goals, with its share of what the others had."""
        goals, owner = self.open_goals(), self._work.origin_at(self._target, frame)
        passing = [goal for goal in goals if min(goal[:2]) <= frame <= max(goal[:2])]
        inherited = [goal._replace(origin=frame) for goal in passing if goal.optional]
        if owner is None:
            owner = next((goal.origin for goal in passing if not goal.optional), None)
        if owner is None:
            return goals + inherited
        tracked = self._extent(owner)
        ends = [tracked[0], tracked[-1], *(goal.until for goal in goals if goal.origin == owner and not goal.optional)]
        stale = range(frame if owner < frame else min(ends), owner if owner > frame else max(ends) + 1)
        self._work.remove_boxes(self._target, owner, stale)
        kept = [goal for goal in goals if not (goal.origin == owner > frame and goal.until < owner)]
        return [*kept, *inherited, Goal(frame, stale[0]), Goal(frame, stale[-1])]

    @cached_property
    def _forward(self) -> dict[int, Tracklet]:
        return {tracklet.keyframe.frame: tracklet for tracklet in self.guide.forward_tracklets(self._length - 1)}

    def _tracklet(self, goal: Goal) -> Tracklet:
        """As far as it could go."""
        forward = self._forward[goal.origin]
        return forward if goal.until >= goal.origin else self.guide.backward_tracklet(forward.keyframe, 0)

    def _extent(self, origin: int, condition: str = "1") -> range:
        """From the first to the last frame that was tracked from a keyframe, and meets an SQL condition."""
        rows = f"FROM boxes WHERE target = ?1 AND origin = ?2 AND {condition}"
        ends = f"SELECT (SELECT min(frame) {rows}), (SELECT max(frame) {rows})"
        ((first, last),) = self._work.query(ends, self._target, origin)
        return range(0) if first is None else range(first, last + 1)

    def _unmasked(self) -> list[tuple[int, range]]:
        """For each side of each keyframe, the frames that lack a mask although masks are wanted."""
        return [
            (key.frame, frames)
            for key in (self.guide.keyframes if self._work.wants_masks() else ())
            for side in ("frame < ?2", "frame >= ?2")
            if (frames := self._extent(key.frame, f"mask IS NULL AND {side}"))
        ]
