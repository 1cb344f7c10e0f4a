import cv2
import numpy as np
import pytest
from accelerate.state import AcceleratorState

from keepsight.media.synthetic import SyntheticClip
from keepsight.training.data.library import Library
from keepsight.training.data.sources import read_subjects

RECIPE = """
task = "keepsight"
precision = "no"
checkpoint_every = 2
sources = [{ path = "stills" }, { path = "videos" }]
schedule = { steps = 5, batch = 2, rate = 1e-3, backbone_rate = 1e-3, decay_steps = 3 }
"""


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    clip = SyntheticClip(6, 160, 120)
    for folder in ("stills/images", "stills/masks", "videos/one"):
        (root / folder).mkdir(parents=True)
    for index, image in enumerate(clip):
        cv2.imwrite(str(root / f"stills/images/{index}.png"), image[..., ::-1])
        cv2.imwrite(str(root / f"stills/masks/{index}.png"), clip.mask(index) * np.uint8(255))
    clip.write(root / "videos/one/video.mp4")
    np.savetxt(root / "videos/one/groundtruth.txt", [*clip.boxes[:-1], (0, 0, 0, 0)], "%.2f", ",")
    (root / "tiny.toml").write_text(RECIPE)
    return root


@pytest.fixture(scope="session")
def library(data):
    return Library([(read_subjects(data / "stills"), 1.0)])


@pytest.fixture(autouse=True)
def _fresh_accelerator():
    """Accelerate keeps the first run's precision for the whole process."""
    AcceleratorState._reset_state(reset_partial_state=True)
