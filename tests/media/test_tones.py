import av
import numpy as np
import pytest

from keepsight.formats.track_csv import COLUMNS
from keepsight.media.tones import to_standard
from tests.support.videos import read_frames

COLOURS = np.array([(160, 40, 40), (50, 150, 60), (40, 60, 170), (120, 120, 120), (175, 130, 100), (20, 20, 20)])
# From linear BT.709, as ITU-R BT.2087 and SMPTE EG 432-1 give them.
TO_BT2020 = np.array([(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)])
TO_P3 = np.array([(0.8225, 0.1775, 0), (0.0332, 0.9668, 0), (0.0171, 0.0724, 0.9105)])


def pq(light):
    power = (203 * light / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    scene = (203 * light / 1000) ** (1 / 1.2)
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize(
    ("transfer", "primaries", "matrix", "encode"),
    [(18, 9, TO_BT2020, hlg), (16, 9, TO_BT2020, pq), (1, 12, TO_P3, lambda light: light ** (1 / 2.4))],
    ids=["HLG", "PQ", "Display P3"],
)
def test_a_render_has_the_colours_that_were_filmed_and_is_tagged_so(cli, tmp_path, transfer, primaries, matrix, encode):
    signal = encode((COLOURS / 255) ** 2.4 @ matrix.T)
    bars = (65535 * signal).astype(np.uint16).repeat(16, 0)[None].repeat(16, 0)
    with av.open(str(source := tmp_path / "in.mov"), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "1"}, width=96, height=16, pix_fmt="yuv420p10le")
        encoder = stream.codec_context
        encoder.color_trc, encoder.color_primaries, encoder.colorspace = transfer, primaries, 1
        frame = av.VideoFrame.from_ndarray(bars, "rgb48le").reformat(format="yuv420p10le", dst_colorspace="ITU709")
        container.mux(stream.encode(frame) + stream.encode(None))
    (tmp_path / "a.csv").write_text(",".join(COLUMNS) + "\n0,0,1,0,0,96,16,1,1")
    assert cli("render", source, tmp_path / "a.csv", "--crop", "-o", tmp_path / "out.mp4").status == 0
    with av.open(str(tmp_path / "out.mp4")) as container:
        frame = next(container.decode(video=0))
    assert (frame.color_trc, frame.color_primaries, frame.colorspace) == (1, 1, 1)
    assert np.abs(255 * signal - COLOURS).max() > 15
    assert np.abs(read_frames(tmp_path / "out.mp4")[0].image[8, 8::16] - COLOURS).max() <= 7


@pytest.mark.parametrize(("transfer", "encode"), [(18, hlg), (16, pq)])
def test_highlights_stay_apart_up_to_white(transfer, encode):
    greys = (65535 * encode(np.array([0, 0.5, 1, 2, 1000 / 203]))).round().astype(np.uint16)
    levels = to_standard(greys.repeat(3).reshape(1, -1, 3), transfer, 9)[0, :, 1].astype(int)
    assert (levels[0], levels[-1], np.diff(levels).min() > 5) == (0, 255, True)
