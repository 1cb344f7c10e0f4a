from fractions import Fraction

import av
import numpy as np
import pytest

from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_box
from keepsight.media.encoding import VideoWriter
from keepsight.media.frames import Frame, Playback
from keepsight.media.sources import open_source
from keepsight.media.synthetic import SyntheticClip
from tests.support.videos import difference, read_frames, square_frames, write_video


def copy_video(source, path):
    with open_source(source) as frames, VideoWriter(path, frames.playback) as writer:
        for frame in frames:
            writer.write(frame)
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".webm"])
@pytest.mark.parametrize(("count", "width", "height"), [(5, 64, 48), (5, 63, 47), (1, 65, 48)])
def test_count_size_timing_and_colour_are_kept(tmp_path, suffix, count, width, height):
    images, times = square_frames(count, width, height), [0, 40, 50, 300, 1340][:count]
    source = write_video(tmp_path / "in.mov", images, codec="png", pix_fmt="rgb24", times_ms=times)
    frames = read_frames(copy_video(source, tmp_path / f"a:b%d é{suffix}"))
    assert [round(1000 * frame.time, 3) for frame in frames] == times
    padded = (height, width) if suffix == ".webm" else (height + height % 2, width + width % 2)
    with av.open(f"file:{tmp_path}/a:b%d é{suffix}") as container:
        first = next(container.decode(video=0))
    assert (first.format.name, first.height, first.width) == ("yuv420p", *padded)
    assert max(difference(frame.image[:height, :width], image) for frame, image in zip(frames, images, strict=True)) < 4


def test_rate_duration_and_pixel_shape_are_kept(tmp_path):
    rate = Fraction(30000, 1001)
    with VideoWriter(tmp_path / "in.mp4", Playback(rate, 1 / rate, Fraction(4, 3))) as writer:
        for index, image in enumerate(square_frames(10)):
            writer.write(Frame(index, float(7 + index / rate), image))
    with av.open(str(copy_video(tmp_path / "in.mp4", tmp_path / "out.mp4"))) as container:
        stream = container.streams.video[0]
        assert (stream.average_rate, stream.frames, stream.start_time) == (rate, 10, 0)
        assert stream.duration * stream.time_base == 10 / rate
        assert stream.sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize(("shape", "width"), [(Fraction(4, 3), 320), (Fraction(10, 11), 64), (Fraction(1), 64)])
def test_every_container_keeps_the_shape_of_pixels(tmp_path, suffix, shape, width):
    with VideoWriter(path := tmp_path / f"a{suffix}", Playback(pixel_aspect=shape)) as writer:
        for index, image in enumerate(square_frames(3, width)):
            writer.write(Frame(index, index / 30, image))
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.sample_aspect_ratio or 1, stream.metadata.get("title")) == (shape, None)
        assert [frame.width for frame in container.decode(stream)] == [width] * 3


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_each_quality_is_truer_and_larger_than_the_one_below(tmp_path, suffix):
    images, errors, sizes = list(SyntheticClip(4, 160, 120)), [], []
    for quality in ("low", "medium", "high", "best"):
        with VideoWriter(path := tmp_path / f"{quality}{suffix}", quality=quality) as writer:
            for index, image in enumerate(images):
                writer.write(Frame(index, index / 30, image))
        errors.append(difference(read_frames(path)[-1].image, images[-1]))
        sizes.append(path.stat().st_size)
    assert (errors, sizes) == (sorted(set(errors), reverse=True), sorted(set(sizes)))


def test_the_generated_clip_agrees_with_its_ground_truth():
    clip = SyntheticClip(240, seed=3)
    for index in range(0, 240, 30):
        image, mask = clip.image(index).astype(int), clip.mask(index)
        red = image[..., 0] > image[..., 1] + 60
        assert iou(mask_box(mask), clip.box(index)) > 0.93
        assert red[mask].mean() > 0.4
        assert red[~mask].sum() < 0.02 * mask.sum()
        assert clip.polygon(index).mean(0) == pytest.approx(clip.box(index).centre)
    assert np.array_equal(SyntheticClip(5, seed=3).image(4), clip.image(4))
    assert not np.array_equal(SyntheticClip(5, seed=4).image(4), clip.image(4))
