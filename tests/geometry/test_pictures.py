import numpy as np
import pytest

from keepsight.geometry import pictures
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import crop_on_black, crop_on_colour, square_by_area
from keepsight.geometry.patches import cut_patch
from keepsight.geometry.pictures import Picture, all_pixels
from keepsight.geometry.windows import sample_window
from tests.support.pictures import spoilt_picture

IMAGE = np.random.default_rng(0).integers(0, 256, (300, 500, 3), np.uint8)
CROPS = {
    "window": lambda frame, box: sample_window(frame, box, 24),
    "on black": lambda frame, box: crop_on_black(frame, square_by_area(box, 1), 24),
    "on colour": lambda frame, box: crop_on_colour(frame, square_by_area(box, 1), 24, (1, 2, 3)),
    "patch": lambda frame, box: cut_patch(frame, np.array(box.centre), box.w, 24).pixels,
}


def counted(image, **options):
    areas = []

    def convert(rows, columns):
        areas.append(image[rows, columns, 0].size)
        return image[rows, columns].copy()

    return Picture(*image.shape[:2], convert, **options), areas


@pytest.mark.parametrize("tile", [1, 64])
@pytest.mark.parametrize("crop", CROPS.values(), ids=CROPS)
def test_a_crop_of_a_picture_is_that_of_its_array(crop, tile, monkeypatch):
    monkeypatch.setattr(pictures, "TILE", tile)
    monkeypatch.setattr(pictures, "_WHOLE_FROM", 1)
    rng = np.random.default_rng(1)
    for _ in range(150):
        box = Box.from_centre(*rng.uniform(-60, (560, 360)), *np.exp(rng.uniform(0, 6, 2)))
        assert np.array_equal(crop(spoilt_picture(IMAGE), box), crop(IMAGE, box))


def test_only_the_tiles_that_are_looked_at_are_converted_and_only_once():
    picture, areas = counted(IMAGE)
    for box in (Box(10, 10, 30, 30), Box(20, 20, 30, 30), Box(400, 150, 20, 20), Box(900, 0, 20, 20)):
        picture.showing(box)
    assert areas == [64 * 64] * 2
    assert picture.whole() is picture.whole()
    assert np.array_equal(picture.whole(), IMAGE)
    assert areas[2:] == [300 * 500]


@pytest.mark.parametrize("converted", [False, True])
def test_a_copy_is_safe_from_drawing_on_the_picture(converted):
    picture, _ = counted(IMAGE)
    if converted:
        picture.whole()
    copy = picture.copy()
    picture.whole()[:] = 0
    assert np.array_equal(all_pixels(copy), IMAGE)


def test_a_copy_is_safe_from_changes_to_a_borrowed_source():
    source = IMAGE.copy()
    copy = counted(source, borrowed=True)[0].copy()
    source[:] = 0
    assert np.array_equal(all_pixels(copy), IMAGE)
