import numpy as np
import pytest

from keepsight.datasets.frames import VideoFrames
from keepsight.media import footage
from tests.support.videos import square_frames, write_video


@pytest.mark.parametrize("indices", [range(3, 9), range(11, -1, -1), range(10, 1, -3), range(1, 12, 4), range(0)])
def test_a_video_is_read_in_either_direction_with_a_bounded_buffer(tmp_path, monkeypatch, indices):
    write_video(tmp_path / "clip.mp4", square_frames(12))
    monkeypatch.setattr(footage, "BACKWARD_BUFFER_BYTES", 5 * square_frames(1).nbytes)
    video = VideoFrames(tmp_path / "clip.mp4")
    lefts = [int(np.argmax(image[15, :, 0] > 128)) for image in video.read(indices)]
    assert lefts == [8 + 2 * index for index in indices]
    np.testing.assert_array_equal(video[-1], list(video)[11])
