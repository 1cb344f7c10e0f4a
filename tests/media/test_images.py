import struct
import zlib

import cv2
import numpy as np
import pytest

from keepsight import InputError
from keepsight.media.images import list_images, read_image, read_mask, write_labels
from keepsight.media.sources import open_source
from tests.support.videos import difference, read_frames, read_until_refused, square_frames

PICTURE = square_frames(1)[0]
BGR = PICTURE[..., ::-1]
SQUARE = PICTURE[..., 0] == 255


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif", ".ppm", ".webp", ".jpg"])
def test_every_listed_kind_is_read_as_rgb(tmp_path, suffix):
    assert difference(read_image(save(tmp_path / f"é 図%d{suffix}", BGR)), PICTURE) < 2


def test_alpha_depth_grey_and_palette_give_the_same_picture(tmp_path):
    with_alpha = np.dstack([BGR, np.full(SQUARE.shape, 90, np.uint8)])
    assert np.array_equal(read_image(save(tmp_path / "a.png", with_alpha)), PICTURE)
    for name in ("b.png", "b.tif"):
        assert np.array_equal(read_image(save(tmp_path / name, BGR.astype(np.uint16) * 257)), PICTURE)
    assert np.array_equal(read_image(save(tmp_path / "c.png", PICTURE[..., 0])), PICTURE[..., :1].repeat(3, -1))
    write_labels(tmp_path / "d.png", SQUARE.astype(np.uint8), np.array([(20, 40, 70), (255, 255, 255)]))
    assert np.array_equal(read_image(tmp_path / "d.png"), PICTURE)


@pytest.mark.parametrize(
    ("orientation", "shown"),
    [
        (2, PICTURE[:, ::-1]),
        (3, np.rot90(PICTURE, 2)),
        (5, PICTURE.swapaxes(0, 1)),
        (6, np.rot90(PICTURE, -1)),
        (8, np.rot90(PICTURE)),
    ],
)
def test_exif_orientation(tmp_path, orientation, shown):
    jpeg = cv2.imencode(".jpg", BGR)[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    for source in (tmp_path, tmp_path / "a.jpg"):
        assert difference(read_frames(source)[0].image, shown) < 3


def test_a_folder_is_in_natural_order_with_images_only(tmp_path):
    for name in ("10.jpg", "2.jpg", "1.jpg", "img_010.png", "IMG_9.PNG", "._3.jpg", ".DS_Store", "boxes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "4.jpg").mkdir()
    assert [path.name for path in list_images(tmp_path)] == ["1.jpg", "2.jpg", "10.jpg", "IMG_9.PNG", "img_010.png"]


def test_a_folder_s_times_follow_its_rate(tmp_path):
    for number in range(3):
        save(tmp_path / f"{number}.png", BGR)
    assert [frame.time for frame in read_frames(tmp_path)] == pytest.approx([0, 1 / 30, 2 / 30])
    assert [(frame.index, frame.time) for frame in read_frames(tmp_path, fps=12.5, start=1)] == [(1, 0.08), (2, 0.16)]
    with pytest.raises(InputError, match="frame rate must be"):
        open_source(tmp_path, fps=float("nan"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_image_is_a_damaged_frame_and_is_named(tmp_path, suffix, share):
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    data = save(tmp_path / f"1{suffix}", noise).read_bytes()
    (tmp_path / f"2{suffix}").write_bytes(data[: int(len(data) * share)])
    save(tmp_path / f"3{suffix}", noise)
    frames, message = read_until_refused(tmp_path)
    assert [frame.damaged for frame in frames] == [False, True, False]
    assert message == f"{tmp_path}: frame 1 is damaged (2{suffix})"


@pytest.mark.parametrize("size", [(16385, 8), (16400, 15000), (30000, 30000)])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_an_oversized_image_is_refused_before_decoding(tmp_path, monkeypatch, size, suffix):
    path = save(tmp_path / f"a{suffix}", BGR)
    data = bytearray(path.read_bytes())
    if suffix == ".png":
        struct.pack_into(">II", data, 16, *size)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, *size[::-1])
    path.write_bytes(data)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="16384 px"):
        read_image(path)


def test_masks_as_tools_save_them(tmp_path):
    drawn = SQUARE.astype(np.uint8) * 255
    write_labels(tmp_path / "palette.png", SQUARE.astype(np.uint8), np.array([(0, 0, 0), (128, 0, 0)]))
    save(tmp_path / "white.png", drawn)
    save(tmp_path / "soft.png", np.maximum(drawn, 40))
    save(tmp_path / "lossy.jpg", drawn)
    save(tmp_path / "ones.png", SQUARE.astype(np.uint8))
    save(tmp_path / "labels.png", SQUARE * np.arange(1, 65, dtype=np.uint16))
    save(tmp_path / "cut-out.png", np.dstack([255 - BGR, drawn]))
    save(tmp_path / "opaque.png", np.dstack([drawn, drawn, drawn, np.full_like(drawn, 255)]))
    for path in list_images(tmp_path):
        assert np.array_equal(read_mask(path), SQUARE), path.name
