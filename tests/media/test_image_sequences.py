"""What scientific cameras and image tools write."""

import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keepsight.datasets.frames import ImageFrames
from keepsight.errors import InputError
from keepsight.media.footage import Footage
from keepsight.media.ordering import frame_order
from tests.media.test_footage import assert_same_in_any_order
from tests.support.videos import difference, read_frames, read_until_refused, square_frames, write_video

FRAMES = square_frames(12)
GREY = FRAMES[..., 0]  # 20, with a square of 255
STRETCHED = (GREY[..., None] == 255).repeat(3, -1) * 255


def write_folder(folder, pictures, suffix=".tif"):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        assert cv2.imwrite(str(folder / f"{number}{suffix}"), picture)
    return folder


def write_stack(path, pictures, **options):
    first, *rest = map(Image.fromarray, pictures)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def write_deep_video(path, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25, {"g": "1"})
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = pictures[0].shape, "gray16le"
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray16le")))
        container.mux(stream.encode(None))
    return path


def assert_shows(source, expected, tolerance=0.0):
    frames = read_frames(source)
    assert len(frames) == len(expected)
    assert max(difference(frame.image, each) for frame, each in zip(frames, expected, strict=True)) <= tolerance
    with Footage(source) as footage, footage.twin() as twin:
        assert_same_in_any_order(twin, frames)
    return frames


@pytest.mark.parametrize(
    ("samples", "suffix"),
    [
        (GREY.astype(np.uint16) + 7680, ".tif"),
        (GREY.astype(np.uint16) + 30000, ".png"),
        (GREY.astype(np.uint16) * 16, ".pgm"),
        (GREY[..., None].repeat(3, -1).astype(np.uint16) * 4, ".png"),
        (GREY.astype(np.int16) - 100, ".tif"),
        (GREY.astype(np.int32) * 100_000, ".tif"),
        (GREY.astype(np.float32) / 100 + 293, ".tif"),
        (GREY.astype(np.float64), ".tif"),
    ],
)
def test_samples_in_a_narrow_band_fill_the_picture(tmp_path, samples, suffix):
    assert_shows(write_folder(tmp_path / "frames", samples, suffix), STRETCHED)


def test_floats_from_0_to_1_are_the_same_picture_and_nan_is_black(tmp_path):
    samples, expected = GREY.astype(np.float32) / 255, GREY[..., None].repeat(3, -1)
    samples[:, 0, 0], expected[:, 0, 0] = np.nan, 0
    assert_shows(write_folder(tmp_path / "frames", samples), expected)


@pytest.mark.parametrize(
    ("name", "write"), [("frames", write_folder), ("a.tif", write_stack), ("a.mkv", write_deep_video)]
)
def test_one_range_serves_the_whole_run_and_bad_pixels_do_not_set_it(tmp_path, name, write):
    samples = np.full(GREY.shape, 8000, np.uint16)
    for number, picture in enumerate(samples):
        picture[10:22, 8:20] += 10 * (number + 1)  # it warms up
    samples[:, 40, 5::9], samples[:, :, 60] = 65535, 0
    source = write(tmp_path / name, samples)
    frames = read_frames(source)
    assert [frame.image[15, 15, 0] for frame in frames] == pytest.approx(np.arange(1, 13) * 255 / 12, abs=0.51)
    assert np.array_equal(read_frames(source, start=5)[0].image, frames[5].image)
    assert_shows(source, [frame.image for frame in frames])
    if source.is_dir():
        assert np.array_equal(ImageFrames(source)[5], frames[5].image)


@pytest.mark.parametrize(("suffix", "options"), [(".tif", {"big_tiff": True}), (".avif", {"speed": 10})])
def test_a_folder_of_newer_formats(tmp_path, suffix, options):
    for number, picture in enumerate(FRAMES[:3]):
        Image.fromarray(picture).save(tmp_path / f"{number}{suffix}", **options)
    assert_shows(tmp_path, FRAMES[:3], 2)


@pytest.mark.parametrize("suffix", [".tif", ".webp", ".avif", ".png", ".gif"])
def test_all_frames_in_one_file(tmp_path, suffix):
    path = write_stack(tmp_path / f"a{suffix}", FRAMES[:4], duration=[40, 100, 60, 40], lossless=True, speed=10)
    times = [0, 1 / 30, 2 / 30, 3 / 30] if suffix == ".tif" else [0, 0.04, 0.14, 0.2]
    assert [frame.time for frame in assert_shows(path, FRAMES[:4], 2)] == pytest.approx(times)


@pytest.mark.parametrize("kind", [np.uint16, np.float64])
def test_a_stack_that_pillow_cannot_hold(tmp_path, kind):
    samples = (GREY[..., None].repeat(3, -1) if kind == np.uint16 else GREY).astype(kind) + 1000
    assert cv2.imwritemulti(str(tmp_path / "a.tif"), list(samples))
    assert_shows(tmp_path / "a.tif", STRETCHED)


def test_a_stack_in_several_files(tmp_path):
    write_stack(tmp_path / "part 2.tif", FRAMES[:5])
    write_stack(tmp_path / "part 10.tif", FRAMES[5:])
    assert_shows(tmp_path, FRAMES)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_cut_stack_says_where(tmp_path):
    data = (path := write_stack(tmp_path / "a.tif", FRAMES)).read_bytes()
    path.write_bytes(data[: len(data) // 2 + 20])
    frames, message = read_until_refused(path)
    assert [frame.damaged for frame in frames] == [False] * 6
    assert "cut short at frame 6" in message


def test_a_stack_with_a_header_for_its_first_page_only_is_not_taken_for_one_frame(tmp_path):
    Image.fromarray(GREY[0]).save(tmp_path / "a.tif", description="ImageJ=1.54\nimages=9000\n")
    assert "at frame 1" in read_until_refused(tmp_path / "a.tif")[1]


def in_order(tmp_path, stems):
    return [path.stem for path in frame_order(tmp_path / f"{stem}.png" for stem in reversed(stems))]


@pytest.mark.parametrize(
    "stems",
    [
        ["100.0", "100.04", "100.08", "100.12", "100.16", "100.2"],
        ["t=0.25s", "t=0.5s", "t=0.75s", "t=1.0s"],
        ["9.96", "10", "10.04", "10.2"],
        ["1700000000.033", "1700000000.1", "1700000000.167"],
        ["12.59.58.05", "12.59.58.1", "12.59.58.15"],
        ["shot.2", "shot.10"],
        ["take1.2", "take1.10", "take2.1"],
        ["cam1.7", "cam1.9", "cam1.11", "cam1.13"],
        ["a1.098", "a1.999", "a1.1000"],
        ["1.040", "1.200", "10.000"],
    ],
)
def test_names_are_read_as_times_or_counters(tmp_path, stems):
    assert in_order(tmp_path, stems) == stems


def test_an_order_that_nothing_decides_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"1\.25\.png is before 1\.5\.png if the names are times"):
        in_order(tmp_path, ["1.5", "1.25"])


@given(start=st.integers(0, 2000), rate=st.sampled_from([4, 8, 10, 24, 25, 30, 50, 60, 120]), count=st.integers(12, 60))
def test_any_run_of_times_or_counters_keeps_its_order(tmp_path_factory, start, rate, count):
    numbers = range(start, start + count)
    for stems in ([str(round(number / rate, 3)) for number in numbers], [f"cam1.{number}" for number in numbers]):
        assert in_order(tmp_path_factory.getbasetemp(), stems) == stems


def test_a_video_is_read_without_loading_pillow(tmp_path):
    program = "import sys, keepsight.cli.track; from keepsight.media.sources import open_source as o; "
    program += "list(o(sys.argv[1])); sys.exit('PIL' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, write_video(tmp_path / "a.mp4", FRAMES)], check=True)
