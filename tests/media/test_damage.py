"""Damage in the middle of a video."""

import av
import numpy as np
import pytest

from keepsight.errors import DamagedFramesError, InputError
from keepsight.media.footage import Footage
from keepsight.media.frames import damaged_frames_text
from tests.media.test_decoding import NOISY
from tests.media.test_footage import B_FRAMES, OPEN_GOP, UNEVEN, assert_same_in_any_order
from tests.support.videos import packet_spans, read_frames, read_until_refused, write_video

PLAIN = {"g": "8", "bf": "0", "sc_threshold": "0"}
KINDS = {
    "plain.mp4": {"options": PLAIN},
    "b-frames.mp4": {"options": B_FRAMES},
    "open-gop.mp4": {"options": OPEN_GOP},
    "uneven.mp4": {"options": B_FRAMES, "times_ms": UNEVEN},
    "b-frames.mkv": {"options": B_FRAMES},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "keyint=8:log-level=none:pools=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "8", "deadline": "realtime"}},
    "jpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "plain.avi": {"codec": "mpeg4", "options": {"g": "8"}},
    "b-frames.avi": {"codec": "mpeg4", "options": {"g": "8", "bf": "2"}},
}


def wipe(path, start, stop):
    data = bytearray(path.read_bytes())
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)


def wipe_packet(path, number, share=0.0):
    """From that share of its content on."""
    start, size = packet_spans(path)[number]
    start += 4 * (path.suffix in (".mkv", ".webm"))  # the block's own header
    wipe(path, start + int(share * size), start + size)


def assert_numbered_as_before(path, whole):
    """Gives the numbers of the damaged frames."""
    frames, message = read_until_refused(path)
    damaged = [frame.index for frame in frames if frame.damaged]
    assert [frame.index for frame in frames] == list(range(len(whole)))
    assert [frame.time for frame in frames] == pytest.approx([frame.time for frame in whole])
    for frame, good in zip(frames, whole, strict=True):
        assert frame.image.shape == good.image.shape
        assert frame.damaged != np.array_equal(frame.image, good.image), frame.index
    assert message == f"{path}: {damaged_frames_text(damaged)}"
    return damaged


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("number", [8, 12, 15, 38])
def test_a_wiped_frame_costs_no_more_than_its_group(tmp_path, name, number):
    whole = read_frames(path := write_video(tmp_path / name, NOISY, **KINDS[name]))
    wipe_packet(path, number)
    damaged = assert_numbered_as_before(path, whole)
    assert damaged[0] >= number - 4
    assert damaged[-1] <= number + 11
    with Footage(path) as footage:
        for got in footage.read(range(40)[::-1]):
            assert got.index in damaged if got.damaged else np.array_equal(got.image, whole[got.index].image)


@pytest.mark.parametrize("name", ["plain.mp4", "b-frames.mp4", "b-frames.mkv"])
def test_a_frame_that_the_decoder_patches_up_is_damaged_and_so_are_those_built_on_it(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (24, 48, 64, 3), np.uint8)
    whole = read_frames(path := write_video(tmp_path / name, noise, **KINDS[name]))
    wipe_packet(path, 9, 0.5)
    assert assert_numbered_as_before(path, whole) == list(range(9, 16))
    with Footage(path) as footage:
        assert_same_in_any_order(footage, read_until_refused(path)[0])
        footage.check_read(range(9))
        with pytest.raises(DamagedFramesError, match="frames 12 to 15 are damaged"):
            footage.check_read(range(12, 24))


@pytest.mark.parametrize("name", ["plain.mp4", "b-frames.mkv", "plain.avi", "b-frames.avi", "jpeg.avi", "plain.ts"])
def test_frames_that_vanish_with_their_headers_do_not_shift_the_numbers(tmp_path, name):
    clusters = {"cluster_time_limit": "100"} if name.endswith("mkv") else None
    path = write_video(tmp_path / name, NOISY, container_options=clusters, **KINDS.get(name, {"options": PLAIN}))
    whole, spans = read_frames(path), packet_spans(path)
    wipe(path, spans[13][0] - 8 * name.endswith("avi"), spans[18][0] - 8)
    damaged = assert_numbered_as_before(path, whole)
    assert 9 <= damaged[0] < damaged[-1] <= 26
    with Footage(path) as footage:
        assert_same_in_any_order(footage, read_until_refused(path)[0])


@pytest.mark.parametrize("name", ["plain.mp4", "b-frames.mkv", "jpeg.avi"])
def test_the_first_frame_may_be_the_damaged_one(tmp_path, name):
    whole = read_frames(path := write_video(tmp_path / name, NOISY, **KINDS[name]))
    wipe_packet(path, 0)
    assert assert_numbered_as_before(path, whole)[0] == 0
    with Footage(path) as footage, pytest.raises(InputError, match="frame 0 is damaged"):
        footage.frame(0).check_sound()


def test_damage_outside_the_wanted_frames_is_no_fault(tmp_path):
    wipe_packet(path := write_video(tmp_path / "a.mp4", NOISY, options=PLAIN), 12)
    assert len(read_frames(path, end=11)) == 12
    assert len(read_frames(path, start=16)) == 24


def test_reordered_frames_with_the_stamps_of_their_packets_are_not_damaged(tmp_path):
    """That is what copying a camera's bare H.264 into an MP4 file gives."""
    whole = write_video(tmp_path / "whole.mp4", NOISY, options=B_FRAMES)
    with av.open(str(whole)) as old, av.open(str(tmp_path / "a.mp4"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for count, packet in enumerate(packet for packet in old.demux() if packet.size):
            packet.pts = packet.dts = count * packet.duration
            packet.stream = stream
            new.mux(packet)
    assert len(read_frames(tmp_path / "a.mp4")) == 40


def test_a_long_list_of_damaged_frames_is_shortened():
    assert damaged_frames_text([3, 1, 2, 9]) == "frames 1 to 3 and 9 are damaged"
    assert damaged_frames_text(range(0, 40, 2)) == "frames 0, 2, 4, 6, 8, 10, 12, 14 and 12 later ones are damaged"
