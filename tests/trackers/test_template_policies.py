"""Here a template is just the number of the frame that it was cut from."""

import pytest

from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.templates.policies import BestOfInterval, GatedTemplate, SpreadTemplates

LONGEST_IN_LASOT = 11_397


def history(policy, scores):
    """Yields the templates that are in use after each frame."""
    for frame, score in enumerate(scores, 1):
        before = list(policy.templates)
        changed = policy.observe(frame, score, lambda frame=frame: frame)
        assert changed or policy.templates == before
        yield list(policy.templates)


def authors_choice(frame, segments):
    if frame <= segments:
        return list(range(frame))
    spacing = frame // segments
    return sorted({0, *(part * spacing + spacing // 2 for part in range(segments))})


def test_stark_skips_an_update_whose_score_is_low():
    used = history(GatedTemplate(0, interval=2, gate=0.5), [0.9, 0.6, 0.9, 0.5, 0.9, 0.7])
    assert [dynamic for _, dynamic in used] == [0, 2, 2, 2, 2, 6]


def test_mixformer_rotates_each_intervals_best_frame_or_else_the_first():
    policy = BestOfInterval(0, interval=2, gate=0.5, capacity=2, decay=1)
    used = list(history(policy, [0.9, 0.8, 0.6, 0.7, 0.4, 0.5, 0.2, 0.6]))
    assert used[1::2] == [[0, 0, 1], [0, 4, 1], [0, 4, 0], [0, 8, 0]]


def test_mixformers_decay_favours_a_later_frame():
    assert list(history(BestOfInterval(0, interval=2, gate=0.5, capacity=1, decay=0.8), [0.9, 0.8]))[-1] == [0, 2]


@pytest.mark.parametrize("segments", [1, 3, 4])
def test_odtrack_uses_the_authors_templates_throughout_the_longest_benchmark_video(segments):
    exact_frames = OdtrackConfig().exact_frames
    assert exact_frames >= LONGEST_IN_LASOT
    used = history(SpreadTemplates(0, segments, exact_frames), [1.0] * (exact_frames - 1))
    assert list(used) == [authors_choice(frame, segments) for frame in range(2, exact_frames + 1)]


def test_odtrack_stores_few_templates_and_still_renews_them_in_a_long_video():
    config = OdtrackConfig()
    policy = SpreadTemplates(0, config.segments, config.exact_frames)
    counts = []
    for frame, used in enumerate(history(policy, [1.0] * 100_000), 1):
        counts.append(len(policy.stored))
        assert frame < 20 or (len(used) == 4 and used[-1] > 0.7 * frame)
    assert max(counts) < 3200
    assert max(counts[config.exact_frames :]) < 60
