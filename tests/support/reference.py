"""The recipe, inputs and error measure of the recorded runs of the authors' code (tests/reference/recorded).

`folder` is always one model's folder, such as RECORDED / "ostrack-256".
"""

import csv
import math
import zlib
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch

RECORDED = Path(__file__).parents[1] / "reference" / "recorded"
TOLERANCES = {"float32": 1e-4, "float64": 1e-6}


def noise(name, shape, offset=0):
    return np.random.RandomState((zlib.crc32(name.encode()) + offset) % 2**32).standard_normal(shape)


def network_input(name, side):
    """The image of that name, (1, 3, side, side) float32. It stands for an image that is already normalised."""
    coarse = noise(f"{name}.coarse", (1, 3, side // 16, side // 16)).repeat(16, 2).repeat(16, 3)
    return torch.from_numpy((coarse + 0.5 * noise(f"{name}.fine", (1, 3, side, side))).astype(np.float32))


def read_table(path):
    """The rows of a .csv or .tsv file as dictionaries of text."""
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def manifest(folder):
    """The authors' keys, in order: {key: (shape, dtype)}."""
    return {
        row["key"]: (tuple(int(side) for side in row["shape"].split(",") if side), getattr(torch, row["dtype"]))
        for row in read_table(folder / "tensors.tsv")
    }


def blank_state(folder):
    """A state dictionary of zeros with the authors' keys and shapes, which takes no memory or disk."""
    return {key: torch.zeros((), dtype=dtype).expand(shape) for key, (shape, dtype) in manifest(folder).items()}


def filled_state(folder):
    """The authors' state dictionary, filled by the recipe."""
    adjustments = {row["key"]: row for row in read_table(folder / "adjustments.tsv")}
    return {
        key: _filled(key, shape, adjustments.get(key)) if dtype == torch.float32 else torch.zeros(shape, dtype=dtype)
        for key, (shape, dtype) in manifest(folder).items()
    }


def write_checkpoint(folder, directory):
    """Save the filled state under `net`, as the authors' trainers do. Returns the file."""
    path = directory / f"{folder.name}.pth.tar"
    torch.save({"net": filled_state(folder)}, path)
    return path


def _filled(key, shape, adjustment):
    if adjustment is None:
        values = _base_value(key, noise(key, shape))
    else:
        shift = np.array(adjustment["shift"].split(","), np.float64)
        values = float(adjustment["gain"]) * _base_value(key, noise(key, shape, int(adjustment["seed_offset"])))
        values = values + (shift.reshape(shape) if len(shift) > 1 else shift[0])
    return torch.from_numpy(np.asarray(values, np.float32))


def _base_value(key, n):
    root_fan_in = math.sqrt(math.prod(n.shape[1:]))
    if key.endswith("running_var"):
        return 1 + 0.2 * abs(n)
    if key.endswith(("running_mean", "bias")):
        return 0.05 * n
    if key.endswith("weight") and n.ndim == 1:
        return 1 + 0.1 * n
    if key.endswith(("qkv.weight", "in_proj_weight", "proj_q.weight", "proj_k.weight")):
        return 1.5 * n / root_fan_in
    if key.endswith(("attn.proj.weight", "out_proj.weight")):
        return 0.3 * n / root_fan_in
    return n / root_fan_in if key.endswith("weight") else 0.5 * n


def sample_tokens(tokens):
    """The recorded part of tokens (1, tokens, channels)."""
    return tokens[0, ::11, ::19]


def sample_map(features):
    """The recorded part of a feature map (1, channels, height, width)."""
    return sample_tokens(features.flatten(2).transpose(1, 2))


def error(ours, recorded):
    """The largest difference, relative to the largest recorded value if that is above 1."""
    ours = np.asarray(ours.detach() if torch.is_tensor(ours) else ours, np.float64)
    assert ours.shape == recorded.shape
    return float(np.abs(ours - recorded).max() / max(1, np.abs(recorded).max()))


def forward_errors(folder, arrays):
    """The error of each array of forward.npz. `arrays` must hold them all."""
    with np.load(folder / "forward.npz") as recorded:
        assert set(arrays) == set(recorded)
        return {name: error(arrays[name], recorded[name]) for name in recorded}


def read_clip():
    """The eight RGB frames and the first box."""
    folder = RECORDED / "clip"
    frames = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(folder.glob("*.png"))]
    return frames, tuple(map(float, (folder / "init.txt").read_text().split(",")))


@contextmanager
def on_normalised_inputs(model, precision):
    """The model in that precision, taking the recorded inputs as they are. Yields the dtype."""
    normalise, model.normalise = model.normalise, torch.nn.Identity()
    try:
        model.to(dtype := getattr(torch, precision))
        yield dtype
    finally:
        model.float().normalise = normalise


def assert_forward(folder, arrays, precision):
    errors = forward_errors(folder, arrays)
    print(f"{folder.name} {precision}: largest error {max(errors.values()):.1e}")
    assert {name: error for name, error in errors.items() if not error <= TOLERANCES[precision]} == {}
