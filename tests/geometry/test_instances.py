import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from keepsight.geometry.instances import single_polygon, without_overlaps
from keepsight.geometry.masks import polygon_mask
from keepsight.geometry.regions import RunLengthMask


@given(arrays(bool, (3, 5, 6)))
def test_each_pixel_goes_to_the_smallest_mask_that_has_it(masks):
    *separate, none = without_overlaps([*map(RunLengthMask.encode, masks), None])
    found, areas = np.array([mask.decode(6, 5) for mask in separate]), masks.sum((1, 2))[:, None, None]
    assert none is None
    assert not (found & ~masks).any()
    np.testing.assert_array_equal(found.sum(0), masks.any(0))
    np.testing.assert_array_equal(np.where(found, areas, 99).min(0), np.where(masks, areas, 99).min(0))


@given(arrays(bool, (7, 8)).filter(np.any))
def test_one_polygon_holds_exactly_the_mask_with_its_holes_and_pieces(mask):
    np.testing.assert_array_equal(polygon_mask(single_polygon(RunLengthMask.encode(mask)), mask.shape), mask)
