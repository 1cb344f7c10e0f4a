"""A whole run from keyframes, as the command line makes it."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import storage_errors, temporary_work
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.media.threads import ReadAhead
from keepsight.tracker import Tracker
from keepsight.tracks.following import Step, follow_tracklets
from keepsight.tracks.keyframes import Guidance, as_absent, read_spans, spans_of
from keepsight.tracks.recording import Outputs
from keepsight.tracks.resuming import keep_whole_frames, restarted
from keepsight.tracks.work import WorkFile, packed_row, unpacked_result

Progress = Callable[[Iterable[Frame], int], Iterable[Frame]]


class GuidedRun:
    """Gives its steps in the order of frames. The backward tracklets run first, and their results wait on disk."""

    def __init__(self, footage: Footage, guides: Sequence[Guidance], end: int | None = None) -> None:
        self._footage, self._guides, self.playback = footage, guides, footage.playback
        self._runs_out = end is None or end >= footage.length
        last = footage.length - 1 if end is None else min(end, footage.length - 1)
        self._frames = range(min(guide.keyframes[0].back_to for guide in guides), last + 1)
        self._last_seen: dict[str, TrackRow] = {}
        if not self._frames:
            raise InputError(f"the end cannot be before the first box; got frame {self._frames.start}, end {end}")

    @property
    def length(self) -> int:
        return len(self._frames)

    def resume(self, outputs: Outputs) -> int:
        """Leave out the frames that an interrupted run has written, and return the first that it has not."""
        stop, self._last_seen, _ = keep_whole_frames(outputs, self._footage, self._guides)
        self._frames = range(stop, self._frames.stop)
        return stop

    def steps(self, tracker: Tracker, progress: Progress = lambda frames, _: frames) -> Generator[Step, None, None]:
        """`progress` wraps the frames of the backward pass, and is told their number."""
        with storage_errors("the temporary folder"), WorkFile(temporary_work()) as waiting:
            try:
                self._track_backwards(waiting, tracker, progress)
            except (KeyboardInterrupt, InputError):
                ((first, last),) = waiting.query("SELECT min(frame), max(frame) FROM boxes")
                if first is not None:  # what has been tracked is kept
                    yield from self._forwards(range(first, min(last + 1, self._frames.stop)), waiting, None)
                raise
            yield from self._forwards(self._frames, waiting, tracker)
        self._footage.check_read(range(self._frames.start, self._frames.stop + self._runs_out))

    def _track_backwards(self, waiting: WorkFile, tracker: Tracker, progress: Progress) -> None:
        targets = {guide.label: waiting.add_target(guide.label) for guide in self._guides}
        tracklets = [
            guide.backward_tracklet(key, max(key.back_to, self._frames.start))
            for guide in self._guides
            for key in guide.keyframes
            if max(key.back_to, self._frames.start) < min(key.frame, self._frames.stop)
        ]
        spans = spans_of(tracklets)
        with closing(ReadAhead(read_spans(self._footage, spans))) as frames:
            for frame, results in follow_tracklets(progress(frames, sum(map(len, spans))), tracklets, tracker):
                for tracklet, result in results.items():
                    waiting.put(
                        targets[tracklet.label], tracklet.keyframe.frame, packed_row(frame, tracklet.label, result)
                    )

    def _forwards(self, numbers: range, waiting: WorkFile, tracker: Tracker | None) -> Generator[Step, None, None]:
        """Without a tracker, only the results that are waiting."""
        guides, targets = {guide.label: guide for guide in self._guides}, list(waiting.labels())
        tracklets = [tracklet for guide in self._guides for tracklet in guide.forward_tracklets(self._frames.stop - 1)]
        for tracklet in tracklets:
            if tracker and numbers and numbers[0] in tracklet.frames[1:]:  # it was interrupted
                row = self._last_seen.get(tracklet.label)
                row = row if row and row.frame in tracklet.frames else None
                tracklet.tracker = restarted(tracker, self._footage, tracklet.keyframe, row)
                tracklet.done = tracklet.frames.index(numbers[0])
        with closing(ReadAhead(read_spans(self._footage, [numbers]))) as frames:
            for frame, fresh in (
                follow_tracklets(frames, tracklets, tracker) if tracker else ((frame, {}) for frame in frames)
            ):
                rows = (entry.row for entry in waiting.entries(targets, range(frame.index, frame.index + 1)))
                results = {row.target: unpacked_result(row, frame) for row in rows}
                results |= {tracklet.label: result for tracklet, result in fresh.items()}
                absent = {label: as_absent(results[label]) for label in results if guides[label].is_absent(frame.index)}
                yield Step(frame, results | absent, list(guides), set(absent))
