import random
import tracemalloc

import av
import cv2
import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.media import footage as footage_module
from keepsight.media.footage import Footage
from keepsight.media.seeking import Seeker
from tests.support.videos import packet_spans, read_frames, read_until_refused, square_frames, write_video

COUNT = 40
B_FRAMES = {"x264-params": "keyint=8:min-keyint=8:scenecut=0:bframes=3:b-adapt=0"}
OPEN_GOP = {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
UNEVEN = np.cumsum([0, *[40, 10, 90] * 13]).tolist()
# Each file, how to write it, and whether it can be indexed without decoding it.
KINDS = {
    "b-frames.mp4": ({"options": B_FRAMES}, True),
    "open-gop.mp4": ({"options": OPEN_GOP}, True),
    "open-gop.ts": ({"options": OPEN_GOP}, True),
    "refresh.mkv": ({"options": {"x264-params": "keyint=8:intra-refresh=1:bframes=0"}}, True),
    "uneven.mkv": ({"options": B_FRAMES, "times_ms": UNEVEN}, True),
    "turned.mov": ({"options": B_FRAMES, "times_ms": UNEVEN, "prepare": lambda s: s.set_display_rotation(90)}, True),
    "hevc.mp4": ({"codec": "libx265", "options": {"x265-params": "keyint=8:log-level=none:pools=none"}}, True),
    "vp9.webm": ({"codec": "libvpx-vp9", "options": {"g": "8", "deadline": "realtime"}}, True),
    "b-frames.avi": ({"codec": "mpeg4", "options": {"g": "8", "bf": "2"}}, False),
    "program.mpg": ({"codec": "mpeg2video", "options": {"g": "8", "bf": "2"}}, False),
    "raw.h264": ({"options": B_FRAMES}, False),
}


def distinct_frames(count=COUNT):
    frames = square_frames(count)
    frames[:, 30:] = 5 * np.arange(count).reshape(-1, 1, 1, 1) % 250
    return frames


def assert_same_in_any_order(footage, expected):
    assert footage.length == len(expected)
    numbers = range(len(expected))
    jumps = [footage.frame(number) for number in random.Random(0).sample(numbers, len(numbers))]
    for frames in (sorted(jumps, key=lambda f: f.index), footage.read(numbers), [*footage.read(numbers[::-1])][::-1]):
        for got, want in zip(frames, expected, strict=True):
            assert (got.index, got.time, got.duration) == (want.index, want.time, want.duration)
            assert np.array_equal(got.image, want.image), got.index


def copy_packets(source, path, *, skip=0, shift=0):
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux(video=0) if packet.size][skip:]:
            ticks = round(shift / 25 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - ticks, packet.dts - ticks, stream
            new.mux(packet)
    return path


@pytest.mark.parametrize("name", KINDS)
def test_any_frame_equals_the_one_that_reading_in_order_gives(tmp_path, name):
    options, quick = KINDS[name]
    path, decoded = write_video(tmp_path / name, distinct_frames(), **options), []
    with Footage(path, progress=lambda frames: decoded.append(True) or frames) as footage:
        assert_same_in_any_order(footage, read_frames(path))
    assert bool(decoded) != quick


@pytest.mark.parametrize(
    ("name", "cut"), [("edited.mp4", {"shift": 5}), ("late.mkv", {"skip": 3}), ("late.ts", {"skip": 5})]
)
def test_frames_that_an_edit_list_hides_or_a_cut_spoils_are_not_counted(tmp_path, name, cut):
    whole = write_video(tmp_path / f"whole{'.ts' if 'ts' in name else '.mp4'}", distinct_frames(), options=OPEN_GOP)
    expected = read_frames(path := copy_packets(whole, tmp_path / name, **cut))
    assert len(expected) < COUNT - cut.get("skip", 0)
    with Footage(path) as footage:
        assert_same_in_any_order(footage, expected)


def test_timestamps_that_start_again_and_pictures_that_repeat(tmp_path):
    frames = distinct_frames(20).repeat(2, 0)
    part = write_video(tmp_path / "part.ts", frames, options={**B_FRAMES, "qp": "0"}).read_bytes()
    (path := tmp_path / "twice.ts").write_bytes(part * 2)
    try:
        expected = read_frames(path)
    except InputError:  # FFmpeg may take the join for lost packets
        expected = read_until_refused(path)[0]
    with Footage(path) as footage:
        assert_same_in_any_order(footage, expected)


@pytest.mark.parametrize("name", ["b-frames.mp4", "b-frames.avi"])
def test_a_jump_decodes_from_the_nearest_key_frame(tmp_path, monkeypatch, name):
    starts, start_at = [], Seeker._start_at
    monkeypatch.setattr(Seeker, "_start_at", lambda self, entry: (starts.append(entry), start_at(self, entry)))
    with Footage(write_video(tmp_path / name, distinct_frames(), **KINDS[name][0])) as footage:
        list(footage.read(range(30, COUNT)))
    assert len(starts) == 1
    assert starts[0] >= 3


def test_a_cut_file_ends_where_reading_in_order_does(tmp_path):
    path = write_video(tmp_path / "cut.mkv", distinct_frames(), options=B_FRAMES)
    path.write_bytes(path.read_bytes()[: packet_spans(path)[27][0]])
    expected, message = read_until_refused(path)
    with Footage(path) as footage:
        assert footage.damage == message
        assert_same_in_any_order(footage, expected)
        with pytest.raises(InputError, match=r"no frame 39.*cut short"):
            footage.frame(39)


def test_a_folder(tmp_path):
    for number, image in enumerate(distinct_frames(5), 8):
        cv2.imwrite(str(tmp_path / f"{number}.png"), image)
    with Footage(tmp_path, fps=10) as footage:
        assert_same_in_any_order(footage, read_frames(tmp_path, fps=10))
        before = footage.fingerprint()
        cv2.imwrite(str(tmp_path / "9.png"), square_frames(1, 80)[0])
        assert footage.fingerprint() != before
        with pytest.raises(InputError, match="64x48 to 80x48 at frame 1"):
            footage.frame(1)


def test_reading_backwards_holds_a_bounded_number_of_frames(tmp_path, monkeypatch):
    frames = square_frames(COUNT, 200, 160)
    monkeypatch.setattr(footage_module, "BACKWARD_BUFFER_BYTES", 4 * frames[0].nbytes)
    # Turning makes NumPy own the pictures, so that tracemalloc sees them.
    with Footage(write_video(tmp_path / "a.mp4", frames, prepare=lambda s: s.set_display_rotation(180))) as footage:
        tracemalloc.start()
        numbers = [frame.index for frame in footage.read(range(COUNT)[::-1])]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert numbers == list(range(COUNT))[::-1]
    assert 4 * frames[0].nbytes < peak < 10 * frames[0].nbytes
