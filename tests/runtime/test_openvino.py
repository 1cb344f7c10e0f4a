"""The inputs that OpenVINO shares with its caller."""

import numpy as np
import pytest

import keepsight


@pytest.fixture(scope="module")
def network():
    return keepsight.create("keepsight-n").method.network


def inputs(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(256, size=(1, 98, 98, 3), dtype=np.uint8), rng.random((1, 49), np.float32), np.ones((1, 1), "f")


def test_arrays_of_any_layout_and_type_give_the_same_outputs(network):
    image, coverage, recent = inputs(0)
    expected, *_ = network("template", image, coverage, recent)
    recent.flags.writeable = False
    found, *_ = network("template", np.asfortranarray(image), coverage.astype(float), recent)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_an_array_that_changed_since_the_last_call_is_read_again(network, layout):
    (image, *rest), (other, *_) = inputs(0), inputs(1)
    expected, *_ = network("template", other, *rest)
    before, *_ = network("template", image := layout(image), *rest)
    image[:] = other
    after, *_ = network("template", image, *rest)
    assert np.array_equal(after, expected)
    assert not np.array_equal(before, expected)
