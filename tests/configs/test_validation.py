import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from keepsight.configs.fields import changed_fields, tracking_setting
from keepsight.configs.validation import apply_overrides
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
        ("ostrack-256", "eliminate_in", 3, "array"),
        ("ostrack-256", "eliminate_in", ["3"], "integer"),
        ("ostrack-256", "depth", 2.5, "integer"),
        ("ostrack-256", "depth", True, "integer"),
        ("ostrack-256", "dpe", "false", "boolean"),
        ("ostrack-256", "dpe", 0, "boolean"),
        ("ostrack-256", "drop_path", float("nan"), "finite number"),
        ("odtrack-b", "attention", "separate", "'concatenated' or 'separated'"),
        ("mixcvt-21", "stage_heads", [1, 2], "missing"),
        ("atom", "frozen_backbone", 18, "string"),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused_by_name(name, setting, value, expected):
    with pytest.raises(InputError, match=f"^{setting}.* {expected}"):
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


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("a=2.5", 2.5),
        ("a = 1e-4", 1e-4),
        ("a=.5", 0.5),
        ("a=false", False),
        ("a=True", True),
        ("a=none", "none"),
        ('a="12"', "12"),
        ("a=runs/first try/weights", "runs/first try/weights"),
        ("a=C:\\runs\\x=1", "C:\\runs\\x=1"),
        ("a=", None),
        ("a=[[1, 2]]", [[1, 2]]),
        ('a=[{path="videos"}]', [{"path": "videos"}]),
        ("a.b=1", {"b": 1, "kept": 0}),
    ],
)
def test_an_override_is_read_as_users_type_it(override, value):
    assert repr(apply_overrides({"a": {"b": 0, "kept": 0}}, [override])) == repr({"a": value})


def test_the_default_tracker_starts_without_the_validator_or_other_methods():
    program = "import sys, keepsight; keepsight.create(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "keepsight.methods.keepsight.method" in modules
    assert {"pydantic", "torch", "keepsight.methods.stark"}.isdisjoint(modules)


@dataclasses.dataclass(frozen=True)
class Part:
    old: int = 1
    added: int = 0
    threshold: float = tracking_setting(0.5)


@dataclasses.dataclass(frozen=True)
class Whole:
    part: Part = dataclasses.field(default_factory=Part)
    parts: tuple[Part, ...] = (Part(),)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (Whole(), []),
        (Whole(Part(old=2)), ["part.old"]),
        (Whole(Part(added=1)), ["part.added"]),
        (Whole(Part(threshold=0.9)), ["part.threshold"]),
        (Whole(parts=(Part(added=1),)), ["parts"]),
        (Whole(parts=(Part(), Part())), ["parts"]),
        (Whole(parts=()), ["parts"]),
    ],
)
def test_what_a_later_release_added_removed_or_retuned_is_no_change(now, expected):
    earlier = {"old": 1, "threshold": 0.4, "removed": 3}
    assert list(changed_fields(now, {"part": earlier, "parts": (earlier,)})) == expected
