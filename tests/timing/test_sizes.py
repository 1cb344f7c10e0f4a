from dataclasses import replace

import pytest

import keepsight
from keepsight.methods.registry import TRACKERS
from keepsight.timing.sizes import size_of
from tests.support.tiny_transformers import TINY


def test_a_tiny_ostrack_by_hand():
    entry = TRACKERS["ostrack-256"]
    entry = replace(entry, config=replace(entry.config, **TINY[entry.name] | {"keep_ratio": 1}))
    tokens, width, cells = 4 + 16, 16, 16
    block = tokens * 12 * width**2 + 2 * tokens**2 * width
    tower = 9 * (16 * 16 + 16 * 8 + 8 * 4 + 4 * 2)
    size = size_of(entry)
    assert size.multiply_adds == cells * 3 * 16**2 * width + 3 * block + cells * (3 * tower + 2 * 5)
    assert size.parameters == sum(each.numel() for each in entry.build_model().parameters())


def test_odtrack_has_the_parameters_of_its_authors_file_but_for_an_unused_table():
    assert size_of(TRACKERS["odtrack-b"]).parameters == 92_826_501 - 197 * 768


@pytest.mark.parametrize("name", ["ostrack-s", "stark-st-s", "transt-s"])
def test_low_rank_updates_are_not_counted(name):
    model = keepsight.create(name, runtime="torch").method.network.model
    kept = (value.numel() for key, value in model.named_parameters() if not key.endswith((".up", ".down")))
    assert size_of(TRACKERS[name]).parameters == sum(kept)
