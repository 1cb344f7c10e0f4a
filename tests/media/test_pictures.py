"""Large frames are converted in pieces, which must give the bytes of a whole conversion."""

import av
import numpy as np
import pytest

from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import pixel_span
from keepsight.geometry.pictures import Picture
from keepsight.media import pictures
from keepsight.media.footage import Footage
from keepsight.media.sources import open_source
from tests.support.videos import read_frames, write_video


def noise(width, height, count=1):
    return np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)


def assert_pieces_match_the_whole(path, monkeypatch):
    (whole,) = read_frames(path)
    assert isinstance(whole.pixels, np.ndarray)
    monkeypatch.setattr(pictures, "LARGEST_WHOLE", 0)
    (frame,), rng = read_frames(path), np.random.default_rng(1)
    for _ in range(30):
        box = Box.from_centre(*rng.uniform(0, whole.image.shape[1::-1]), *rng.uniform(4, 120, 2))
        span = pixel_span(box, whole.image.shape)
        assert np.array_equal(frame.pixels.copy().showing(box)[span], whole.image[span])
    assert np.array_equal(frame.image, whole.image)


@pytest.mark.parametrize("size", [(448, 320), (446, 326)])
@pytest.mark.parametrize("pix_fmt", pictures.PIECEWISE_FORMATS)
def test_pieces_match_the_whole_in_every_format(tmp_path, monkeypatch, pix_fmt, size):
    assert_pieces_match_the_whole(write_video(tmp_path / "a.mp4", noise(*size), pix_fmt=pix_fmt), monkeypatch)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(
    "tags", ["colormatrix=bt709:fullrange=on", "colormatrix=bt2020nc:chromaloc=2", "colormatrix=YCgCo"]
)
def test_pieces_keep_the_stated_colours(tmp_path, monkeypatch, pix_fmt, tags):
    options = {"x264-params": tags}
    path = write_video(tmp_path / "a.mp4", noise(448, 320), pix_fmt=pix_fmt, options=options)
    with av.open(path) as container:
        assert next(container.decode(video=0)).colorspace != 2
    assert_pieces_match_the_whole(path, monkeypatch)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_pieces_are_the_right_way_up(tmp_path, monkeypatch, degrees, mirrored):
    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    assert_pieces_match_the_whole(write_video(tmp_path / "a.mp4", noise(446, 326), prepare=turn), monkeypatch)


@pytest.mark.parametrize(("size", "options"), [((447, 321), {}), ((448, 320), {"flags": "+ildct"})])
def test_odd_and_interlaced_frames_are_converted_whole(tmp_path, monkeypatch, size, options):
    monkeypatch.setattr(pictures, "LARGEST_WHOLE", 0)
    path = write_video(tmp_path / "a.mp4", noise(*size), pix_fmt="yuv444p", options=options)
    assert isinstance(read_frames(path)[0].pixels, np.ndarray)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    images = np.zeros((4, 1200, 1800, 3), np.uint8) + np.arange(0, 200, 50, np.uint8)[:, None, None, None]
    return write_video(tmp_path_factory.mktemp("large") / "a.mp4", images, options={"preset": "ultrafast"})


def test_the_decoder_converts_what_was_looked_at_in_the_frame_before(large, monkeypatch):
    areas, convert = [], pictures._shown_piece
    monkeypatch.setattr(
        pictures, "_shown_piece", lambda *call: areas.append(convert(*call)[..., 0].size) or convert(*call)
    )
    with open_source(large) as source:
        frames = iter(source)
        next(frames).pixels.showing(Box(10, 10, 30, 30))
        second = next(frames)
        assert areas == [64 * 64] * 2
        second.pixels.showing(Box(12, 12, 30, 30))
        assert len(areas) == 2
        second.pixels.whole()
        next(frames)
        assert areas[2:] == [1200 * 1800] * 2


def test_frames_keep_their_pixels_after_the_decoder_has_moved_on_and_closed(large):
    with Footage(large) as footage:
        backwards = list(footage.read(range(3, -1, -1)))
    for frames in (read_frames(large), backwards[::-1]):
        assert all(isinstance(frame.pixels, Picture) for frame in frames)
        assert [frame.image.mean() for frame in frames] == pytest.approx([0, 50, 100, 150], abs=3)
