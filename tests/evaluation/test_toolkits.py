import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from keepsight.evaluation.toolkits import Got10kTracker
from tests.support.benchmarks import square_boxes, write_images
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.videos import square_frames

SERVER = """
import sys
from keepsight import create
from keepsight.evaluation.toolkits import serve_trax
from keepsight.methods.registry import TRACKERS, Entry
from tests.support.bright import BrightConfig

TRACKERS["bright"] = Entry("bright", "", BrightConfig(), "tests.support.bright:Bright")
serve_trax(create("bright", masks=sys.argv[1] != "rectangle"), "bright", sys.argv[1])
"""


@pytest.fixture
def files(tmp_path):
    write_images(tmp_path, square_frames(3))
    return sorted(tmp_path.iterdir())


def test_the_got10k_adapter(files):
    tracker = Got10kTracker("bright", name="mine", level=200)
    boxes, seconds = tracker.track(files, square_boxes(1)[0])
    np.testing.assert_array_equal(boxes, square_boxes(3))
    assert (tracker.name, seconds.shape) == ("mine", (3,))
    tracker.init(square_frames(2)[0], [8, 10, 12, 12])
    assert tracker.update(square_frames(2)[1]).tolist() == [10, 10, 12, 12]


def test_the_got10k_adapter_does_not_share_its_default_name_with_other_settings():
    first, again, other = (Got10kTracker("bright", level=level).name for level in (200, 200, 150))
    assert first == again != other


def trax_states(region, start, files):
    """Two runs over the files, spoken to the server as a client of TraX 4 does."""
    pytest.importorskip("trax")
    run = [f'initialize "{start}"', *(f'frame "file://{file}"' for file in files)]
    messages = "".join(f"@@TRAX:{message}\n" for message in [*run, "initialize", *run, "quit"])
    command = [sys.executable, "-c", SERVER, region]
    output = subprocess.check_output(command, input=messages, text=True, cwd=Path(__file__).parents[2], timeout=300)
    return [line.split('"')[1::2] for line in output.splitlines() if line.startswith("@@TRAX:state")]


def test_trax_gives_boxes_with_confidence_and_can_start_again(files):
    states = trax_states("rectangle", "8,10,12,12", files)
    assert [list(map(float, box.split(","))) for box, _ in states] == square_boxes(3).tolist() * 2
    assert states[1][1] == "confidence=0.75"


def test_trax_takes_and_gives_masks(files):
    states = trax_states("mask", "mask:8,10,12,12,0,144", files)
    x, y, w, _, *runs = map(int, states[0][0].removeprefix("mask:").split(","))
    assert (sum(runs[1::2]), y + runs[0] // w, x + runs[0] % w) == (144, 10, 8)
    assert all(region.startswith("mask:") for region, _ in states)


def test_trax_takes_and_gives_polygons(files):
    states = trax_states("polygon", "8,10,20,10,20,22,8,22", files)
    centres = [np.array(region.split(","), float).reshape(4, 2).mean(0) for region, _ in states[:3]]
    np.testing.assert_allclose(centres, [(14, 16), (16, 16), (18, 16)], atol=1.5)
