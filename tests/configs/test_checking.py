import dataclasses
import json

import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.loading import configured
from keepsight.methods.registry import TRACKERS


@pytest.mark.parametrize("entry", TRACKERS.values(), ids=TRACKERS)
def test_every_config_survives_being_written_as_text(entry):
    assert configured(entry, json.loads(json.dumps(dataclasses.asdict(entry.config)))) == entry.config


def test_numbers_of_other_types_are_accepted_where_they_lose_nothing():
    config = configured(TRACKERS["atom"], {"seed": np.int64(3), "search_factor": 4, "memory_rate": np.float32(0.5)})
    assert json.dumps([config.seed, config.search_factor, config.memory_rate]) == "[3, 4.0, 0.5]"


@pytest.mark.parametrize(
    ("name", "setting", "value", "expected"),
    [
        ("ostrack-256", "eliminate_in", 3, "a list .* whole number"),
        ("ostrack-256", "eliminate_in", ["3"], "a list .* whole number"),
        ("ostrack-256", "depth", 2.5, "a whole number"),
        ("ostrack-256", "depth", True, "a whole number"),
        ("ostrack-256", "dpe", "false", "true or false"),
        ("keepsight-s", "search_factor", float("nan"), "a number"),
        ("odtrack-b", "attention", "separate", '"concatenated" or "separated"'),
        ("mixcvt-21", "stage_heads", [1, 2], "a list .* of 3 items"),
        ("atom", "frozen_backbone", 18, "text or None"),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused_by_name(name, setting, value, expected):
    with pytest.raises(InputError, match=f"^{setting} must be {expected}"):
        configured(TRACKERS[name], {setting: value})


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("keepsight-s", "sweeps", 0),
        ("keepsight-s", "visible_score", 40),
        ("keepsight-s", "motion_spread", 0),
        ("keepsight-s", "search_factor", -4),
        ("atom", "projected_width", 0),
        ("dimp-18", "update_iterations", -1),
        ("stark-st50", "update_interval", 0),
    ],
)
def test_a_setting_out_of_range_is_refused_by_name(name, setting, value):
    with pytest.raises(InputError, match=f"^{setting} must be a number (from|of at least) .*; got {value}"):
        configured(TRACKERS[name], {setting: value})
