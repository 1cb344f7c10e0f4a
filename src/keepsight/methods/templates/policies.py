"""Which templates a tracker holds as the video goes on. Each policy's memory is bounded."""

from collections.abc import Callable
from typing import Generic, TypeVar

Template = TypeVar("Template")
_SPACING_BITS = 4  # beyond the exact frames, the spacing grows in eight steps for each doubling


class TemplatePolicy(Generic[Template]):
    """The simplest policy: the first template, for ever."""

    def __init__(self, first: Template) -> None:
        self.templates = [first]  # for the next frame, the first template first

    def observe(self, frame: int, score: float, cut: Callable[[], Template]) -> bool:
        """Note the result of frame 1, 2, ..., whose template `cut` makes. Returns whether `templates` changed."""
        return False


class GatedTemplate(TemplatePolicy[Template]):
    """STARK-ST's: a second template, renewed at every `interval` frames if that frame scores above `gate`."""

    def __init__(self, first: Template, interval: int, gate: float) -> None:
        self.templates = [first, first]
        self._interval, self._gate = interval, gate

    def observe(self, frame: int, score: float, cut: Callable[[], Template]) -> bool:
        if frame % self._interval or score <= self._gate:
            return False
        self.templates[1] = cut()
        return True


class BestOfInterval(TemplatePolicy[Template]):
    """MixFormer's: each interval's best frame joins the online templates, in rotation once there are `capacity`.

    An interval with no score above `gate` gives the first template again.
    """

    def __init__(self, first: Template, interval: int, gate: float, capacity: int, decay: float) -> None:
        self.templates = [first, first]
        self._interval, self._gate, self._capacity, self._decay = interval, gate, capacity, decay
        self._candidate, self._best = first, -1.0

    def observe(self, frame: int, score: float, cut: Callable[[], Template]) -> bool:
        self._best *= self._decay
        if score > max(self._gate, self._best):
            self._candidate, self._best = cut(), score
        if frame % self._interval:
            return False
        slot = 1 + frame // self._interval % self._capacity
        self.templates[slot : slot + 1] = [self._candidate]
        self._candidate, self._best = self.templates[0], -1.0
        return True


class SpreadTemplates(TemplatePolicy[Template]):
    """ODTrack's: the first template, and the middle frame of each of `segments` equal parts of the past.

    A frame's template is kept only while a later choice will need it. For `exact_frames` frames the choice is the
    authors'. Then the parts' length is rounded down to ever coarser steps, so that few frames are ever needed.
    """

    def __init__(self, first: Template, segments: int, exact_frames: int) -> None:
        super().__init__(first)
        self._segments, self._largest_exact_spacing = segments, max(1, exact_frames // segments)
        self._chosen = [0]
        self.stored = {0: first}  # by frame

    def observe(self, frame: int, score: float, cut: Callable[[], Template]) -> bool:
        spacing = self._rounded(max(1, (frame + 1) // self._segments))
        if self._is_needed(frame, spacing):
            self.stored[frame] = cut()
        chosen = sorted({0, *(middle for middle in self._middles(spacing) if middle <= frame)})
        if chosen == self._chosen:
            return False
        for old in self._chosen[1:]:
            if not self._is_needed(old, spacing):
                del self.stored[old]
        self._chosen, self.templates = chosen, [self.stored[middle] for middle in chosen]
        return True

    def _middles(self, spacing: int) -> range:
        return range(spacing // 2, self._segments * spacing, spacing)

    def _rounded(self, spacing: int) -> int:
        if spacing <= self._largest_exact_spacing:
            return spacing
        dropped = max(0, spacing.bit_length() - _SPACING_BITS)
        return max(self._largest_exact_spacing, spacing >> dropped << dropped)

    def _is_needed(self, frame: int, spacing: int) -> bool:
        """Whether `frame` is a middle at this spacing or at one to come."""
        # The middle of part i is about (i + 1/2) * spacing, which leaves two spacings to try for each part.
        tries = (2 * frame // (2 * part + 1) + extra for part in range(self._segments) for extra in (0, 1))
        return any(
            later >= spacing and self._rounded(later) == later and frame in self._middles(later) for later in tries
        )
