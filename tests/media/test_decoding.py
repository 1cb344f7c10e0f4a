import struct
import tracemalloc
import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from keepsight import InputError
from keepsight.media.sources import open_source
from tests.support.videos import difference, packet_spans, read_frames, read_until_refused, square_frames, write_video

FRAMES = square_frames()
COLORS = np.array([[(200, 40, 30), (30, 190, 60)], [(40, 60, 210), (240, 240, 240)]], np.uint8)
PATCHES = COLORS.repeat(24, 0).repeat(32, 1)
NOISY = list(
    np.random.default_rng(0).integers(0, 60, (1, 48, 64, 3), np.uint8).repeat(40, 0) // 2 + square_frames(40) // 2
)
GROUPS = {"g": "10", "bf": "2", "b_strategy": "0", "sc_threshold": "0"}


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_pictures_are_turned_as_a_player_shows_them(tmp_path, degrees, mirrored):
    path = write_video(tmp_path / "a.mp4", [PATCHES] * 2, prepare=lambda s: s.set_display_rotation(degrees, mirrored))
    shown = np.rot90(PATCHES, degrees // 90)
    for frame in read_frames(path):
        assert difference(frame.image, shown[:, ::-1] if mirrored else shown) < 4
        assert frame.image.flags.c_contiguous


def test_a_phone_s_matrix_turns_the_picture_clockwise(tmp_path):
    path = write_video(tmp_path / "a.mp4", [PATCHES])
    data, one = path.read_bytes(), 1 << 16
    place = data.index(struct.pack(">5i", one, 0, 0, 0, one), data.index(b"tkhd"))
    path.write_bytes(data[:place] + struct.pack(">5i", 0, one, 0, -one, 0) + data[place + 20 :])
    assert difference(read_frames(path)[0].image, np.rot90(PATCHES, -1)) < 4


@pytest.mark.parametrize(("matrix", "number"), [("itu601", 6), ("itu709", 1), ("bt2020", 9)])
@pytest.mark.parametrize("color_range", [1, 2])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_colour_matrix_range_and_depth(tmp_path, matrix, number, color_range, pix_fmt):
    def tag(stream):
        stream.colorspace, stream.color_range = number, color_range

    conversion = {"dst_colorspace": matrix, "dst_color_range": color_range}
    path = write_video(tmp_path / "a.mkv", [PATCHES], pix_fmt=pix_fmt, options={"qp": "0"}, prepare=tag, **conversion)
    assert np.abs(read_frames(path)[0].image[12::24, 16::32].astype(int) - COLORS).max() <= 3


@pytest.mark.parametrize(("scale", "matrix"), [(10, "itu601"), (20, "itu709")])
def test_untagged_colours_are_read_as_players_guess_them(tmp_path, scale, matrix):
    picture = PATCHES.repeat(scale, 0).repeat(scale, 1)
    with av.open(str(tmp_path / "a.y4m"), "w") as container:  # the format has no place for a tag
        stream = container.add_stream("wrapped_avframe", 25)
        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture).reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=1)
        container.mux(stream.encode(frame))
    patches = read_frames(tmp_path / "a.y4m")[0].image[12 * scale :: 24 * scale, 16 * scale :: 32 * scale]
    assert np.abs(patches.astype(int) - COLORS).max() <= 3


def test_an_unusual_colour_matrix_is_still_read(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES, prepare=lambda stream: setattr(stream, "colorspace", 10))
    assert difference(read_frames(path)[0].image, FRAMES[0]) < 6


@pytest.mark.parametrize("pix_fmt", ["gray", "gray16be", "rgb24", "rgba", "rgb48be", "rgba64be", "ya8"])
def test_other_pixel_formats_give_the_same_picture(tmp_path, pix_fmt):
    picture = PATCHES if "rgb" in pix_fmt else PATCHES[..., :1].repeat(3, -1)
    path = write_video(tmp_path / "a.mov", [picture], codec="png", pix_fmt=pix_fmt)
    assert difference(read_frames(path)[0].image, picture) <= 1


def test_a_palette_animation(tmp_path):
    animation = cv2.Animation()
    animation.frames, animation.durations = [PATCHES[..., ::-1].copy(), PATCHES[::-1, :, ::-1].copy()], [100, 100]
    assert cv2.imwriteanimation(str(tmp_path / "a.gif"), animation)
    first, second = read_frames(tmp_path / "a.gif")
    assert difference(first.image, PATCHES) < 25  # the writer dithers to a fixed palette
    assert difference(second.image, PATCHES[::-1]) < 25
    assert second.time == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_variable_frame_rate_gives_true_times_from_zero(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES, times_ms=[1000, 1040, 1050, 1300, 1340, 2500])
    frames = read_frames(path)
    assert [frame.index for frame in frames] == list(range(6))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.05, 0.3, 0.34, 1.5])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.h264", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.flv", "libx264"), ("a.mpg", "mpeg2video")],
)
def test_containers_with_poor_timestamps(tmp_path, name, codec):
    options = GROUPS if codec == "libx264" else {"bf": "2"}
    frames = read_frames(write_video(tmp_path / name, NOISY, codec=codec, options=options))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25)


@pytest.mark.parametrize("claimed", [0, 2, 500])
def test_a_wrong_frame_count_is_no_fault(tmp_path, claimed):
    path = write_video(tmp_path / "a.avi", FRAMES, codec="mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    path.write_bytes(data)
    assert len(read_frames(path)) == 6


@pytest.mark.parametrize("options", [{}, {"live": "1"}])
def test_whole_matroska_files_are_not_called_damaged(tmp_path, options):
    path = write_video(tmp_path / "a.mkv", NOISY, options=GROUPS, container_options=options)
    if not options:
        path.write_bytes(path.read_bytes() + bytes(100))
    assert len(read_frames(path)) == 40


CUT_KINDS = [
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mkv", "libx264", {}),
    ("a.mkv", "libx264", {"live": "1"}),
    ("a.avi", "mpeg4", {}),
    ("a.avi", "libx264", {}),
    ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
]


@pytest.mark.parametrize(("name", "codec", "container_options"), CUT_KINDS)
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_file_gives_its_good_frames_and_says_where(tmp_path, name, codec, container_options, share):
    options = GROUPS if codec == "libx264" else None
    path = write_video(tmp_path / name, NOISY, codec=codec, options=options, container_options=container_options)
    whole = read_frames(path)
    offset, size = packet_spans(path)[25]
    path.write_bytes(path.read_bytes()[: offset + int(size * share)])
    frames, message = read_until_refused(path)
    assert 22 <= len(frames) <= 25
    assert all(np.array_equal(cut.image, good.image) for cut, good in zip(frames, whole, strict=False))
    assert f"cut short at frame {len(frames)}" in message
    assert name in message


def test_a_size_change_is_refused_at_its_frame(tmp_path):
    parts = [write_video(tmp_path / "part.h264", images).read_bytes() for images in (FRAMES, square_frames(3, 80))]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    frames, message = read_until_refused(tmp_path / "a.h264")
    assert len(frames) == 6
    assert "from 64x48 to 80x48 at frame 6" in message


def test_times_keep_rising_where_timestamps_start_again(tmp_path):
    path = write_video(
        tmp_path / "a.ts", FRAMES, options={"bf": "0"}, container_options={"mpegts_flags": "initial_discontinuity"}
    )
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time for frame in read_frames(path)] == pytest.approx(np.arange(12) / 25)


def test_an_oversized_video_is_refused_on_opening(tmp_path):
    path = write_video(tmp_path / "a.mkv", [np.zeros((16, 16386, 3), np.uint8)], codec="ffv1")
    with pytest.raises(InputError, match="16386x16; the limit is 16384"):
        open_source(path)


def test_a_size_too_large_to_probe_is_still_learnt_before_decoding(tmp_path):
    for name, shape in (("wide.jpg", (2200, 16400)), ("allowed.jpg", (2200, 16384))):
        (tmp_path / name).write_bytes(cv2.imencode(".jpg", np.zeros(shape, np.uint8))[1])
    with pytest.raises(InputError, match="16400x2200; the limit"):
        open_source(tmp_path / "wide.jpg")
    assert read_frames(tmp_path / "allowed.jpg")[0].image.shape == (2200, 16384, 3)


@pytest.mark.parametrize("size", ["W16400 H15000", "W60000 H60000"])
def test_a_huge_claimed_size_is_refused(tmp_path, size):
    (tmp_path / "a.y4m").write_bytes(f"YUV4MPEG2 {size} F25:1 C420\nFRAME\n".encode() + bytes(1000))
    with pytest.raises(InputError, match="16384"):
        open_source(tmp_path / "a.y4m")


def test_what_is_not_a_video_is_refused(tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    (tmp_path / "notes.txt").write_text("some words\n" * 500)
    (tmp_path / "page.mp4").write_text("<html>not found</html>")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    causes = {
        "sound.wav": "no video stream",
        "notes.txt": "not a video",
        "page.mp4": "not a video",
        "empty.mp4": "not a video",
        "folder": "no images",
        "missing.mp4": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            open_source(tmp_path / name)


@pytest.mark.parametrize("name", ["día 視頻.mp4", "http:clip.mp4", "concat:a|b.mp4", "50%d.mp4", "12:30.mp4", "0"])
def test_any_name_is_just_a_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(name, FRAMES, container_format="mp4")
    assert len(read_frames(name)) == 6


def test_an_image_s_name_is_not_a_pattern(tmp_path):
    for name, image in (("a%d.png", FRAMES[0]), ("a1.png", FRAMES[1]), ("a2.png", FRAMES[2])):
        (tmp_path / name).write_bytes(cv2.imencode(".png", image[..., ::-1])[1])
    (frame,) = read_frames(tmp_path / "a%d.png")
    assert np.array_equal(frame.image, FRAMES[0])


@pytest.mark.parametrize("ahead", [False, True])
def test_start_and_end(tmp_path, ahead):
    path = write_video(tmp_path / "a.mp4", FRAMES)
    frames = read_frames(path, start=2, end=4, ahead=ahead)
    assert [(frame.index, frame.time) for frame in frames] == [(2, 0.08), (3, 0.12), (4, 0.16)]
    assert difference(frames[0].image, FRAMES[2]) < difference(frames[0].image, FRAMES[1])
    assert len(read_frames(path, end=100, ahead=ahead)) == 6
    with pytest.raises(InputError, match="ends before frame 6"):
        read_frames(path, start=6, ahead=ahead)
    with pytest.raises(InputError, match="start 3, end 2"):
        open_source(path, start=3, end=2)


def test_frames_are_not_held(tmp_path):
    path = write_video(tmp_path / "a.mp4", square_frames(400), prepare=lambda stream: stream.set_display_rotation(90))
    with open_source(path, ahead=True) as frames:
        tracemalloc.start()
        count = sum(1 for _ in frames)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 400
    assert peak < 30 * FRAMES[0].nbytes


def test_the_shape_of_pixels_turns_with_the_picture(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    with open_source(write_video(tmp_path / "a.mp4", FRAMES, prepare=prepare)) as source:
        next(iter(source))
        assert source.playback.pixel_aspect == Fraction(3, 4)


def test_a_clip_trimmed_by_an_edit_list_starts_where_a_player_does(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", NOISY, options=GROUPS)
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                shift = int(Fraction(3, 25) / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                trimmed.mux(packet)
    frames = read_frames(tmp_path / "a.mp4")
    assert len(frames) == 37
    assert np.array_equal(frames[0].image, read_frames(whole)[3].image)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv", "a.m3u8"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        video, sound = container.add_stream("libx264", 25, GROUPS), container.add_stream("aac", 8000, layout="mono")
        video.height, video.width = NOISY[0].shape[:2]
        for index in range(60):
            if index <= 40:
                container.mux(video.encode(av.VideoFrame.from_ndarray(NOISY[index]) if index < 40 else None))
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 320), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 320 * index
            container.mux(sound.encode(silence))
        container.mux(sound.encode(None))
    frames = read_frames(tmp_path / name)
    assert len(frames) == 40
    assert np.diff([frame.time for frame in frames[1:]]) == pytest.approx(0.04)


def test_a_title_in_another_encoding_is_no_fault(tmp_path, recwarn):
    path = write_video(tmp_path / "a.mp4", FRAMES, prepare=lambda s: s.container.metadata.update(title="caf-title"))
    path.write_bytes(path.read_bytes().replace(b"caf-title", b"caf\xe9title"))
    assert len(read_frames(path)) == 6
    assert not recwarn.list
