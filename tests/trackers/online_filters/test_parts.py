import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.configs.validation import changed
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.atom.gauss_newton import conjugate_gradients, gaussian_labels, joint_step
from keepsight.methods.dimp.config import DimpConfig
from keepsight.methods.filters.correlation import correlate, correlate_back
from keepsight.methods.filters.first_frame import augmented_patches, with_dropout
from keepsight.methods.filters.memory import SampleMemory
from keepsight.methods.filters.peaks import find_peak
from keepsight.methods.filters.refinement import refine


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("peaks", "position", "flag"),
    [
        ({(9, 8): 0.24}, (9, 8), "not_found"),
        ({(9, 8): np.nan}, (9, 8), "not_found"),
        ({(9, 8): 0.9, (11, 10): 0.89}, (9, 8), "normal"),  # the second is part of the first
        ({(9, 8): 0.9, (2, 8): 0.44}, (9, 8), "normal"),
        ({(9, 8): 0.4, (2, 8): 0.24}, (9, 8), "normal"),
        ({(9, 8): 0.9, (2, 8): 0.46}, (9, 8), "hard_negative"),
        ({(9, 8): 0.9, (0, 0): 0.8}, (9, 8), "hard_negative"),
        ({(0, 0): 0.9, (9, 8): 0.8}, (9, 8), "hard_negative"),
        ({(9, 8): 0.9, (3, 9): 0.8}, (9, 8), "uncertain"),
        ({(0, 1): 0.9, (18, 18): 0.8}, (0, 1), "uncertain"),
    ],
)
def test_peak_logic(peaks, position, flag):
    scores = np.zeros((19, 19))
    for (x, y), score in peaks.items():
        scores[y, x] = score
    peak = find_peak(scores, np.array([9, 9]), np.array([3, 3]), DimpConfig())
    assert (tuple(peak.position), peak.flag) == (position, flag)


def new_memory(slots):
    return SampleMemory(np.full((2, 1, 1, 1), -1.0), np.zeros((2, 2)), slots, floor=0.25)


def test_memory_weights_by_hand():
    memory = new_memory(4)
    memory.add(1, (0, 0), 1, rate=0.2)
    assert memory.weights == pytest.approx(np.array([0.625, 0.625, 0.2, 0]) / 1.45)
    memory.add(2, (0, 0), 1, rate=0.5)
    assert memory.weights == pytest.approx(np.array([0.625, 0.625, 0.2, 0.4]) / 1.85)


def test_a_full_memory_drops_its_oldest_and_keeps_the_first_frame_at_its_floor():
    memory = new_memory(5)
    for number in range(40):
        memory.add(number, (number, 0), 0.5, rate=0.2)
    assert memory.count == 5
    assert sorted(memory.samples.ravel()) == [-1, -1, 37, 38, 39]
    assert memory.centres[2:, 0].tolist() == memory.samples.ravel()[2:].tolist()
    assert memory.weights[:2] == pytest.approx(0.125)


@given(st.integers(2, 6), st.integers(0, 1), st.integers(0, 99))
def test_correlation_and_its_transpose(cells, extra, seed):
    rng, side = np.random.default_rng(seed), cells + extra
    samples, taps, upstream = (rng.normal(size=shape) for shape in ((2, cells, cells, 3), (3, 16), (2, side, side)))
    scores, padded = correlate(samples, taps, side), np.pad(samples[1], ((2, 2), (2, 2), (0, 0)))
    assert scores[1, -1, 0] == pytest.approx((padded[side - 1 : side + 3, :4] * taps.T.reshape(4, 4, 3)).sum())
    assert np.vdot(scores, upstream) == pytest.approx(np.vdot(taps, correlate_back(samples, upstream)))


@pytest.mark.parametrize("options", [{}, {"polak_ribiere": True}, {"preconditioner": np.arange(1.0, 6)}])
def test_conjugate_gradients_solve_n_equations_in_n_iterations(options, rng):
    root, target = rng.normal(size=(8, 5)), rng.normal(size=5)
    apply = (root.T @ root).__matmul__
    assert apply(conjugate_gradients(apply, target, 5, **options)) == pytest.approx(target)
    assert not conjugate_gradients(apply, np.zeros(5), 5, **options).any()


def test_gauss_newton_learns_to_find_a_pattern_elsewhere(rng):
    samples, centres = 0.2 * rng.normal(size=(7, 10, 10, 6)), rng.integers(2, 8, (7, 2))
    samples[np.arange(7), centres[:, 1], centres[:, 0]] += rng.normal(size=6)
    labels, weights = gaussian_labels(centres.astype(float), np.full(7, 0.9), 10), np.full(6, 1 / 6)
    taps, projection = 0.01 * rng.normal(size=(2, 16)), rng.normal(size=(6, 2))
    for _ in range(6):
        taps, projection = joint_step(taps, projection, samples[:6], labels[:6], weights, 10)
    assert correlate(samples[6:] @ projection, taps, 10).argmax() == labels[6].argmax()


def test_each_first_frame_patch_moves_by_its_shift(rng):
    config, wide = AtomConfig(search_size=64), np.zeros((128, 128, 3), np.float32)
    wide[60:68, 60:68] = 255
    patches = list(augmented_patches(wide, config, rng))
    assert len(patches) + config.dropout_samples == config.first_samples == 30
    assert len({shift for _, shift in patches}) > 20
    for patch, shift in patches:
        centre = [np.average(np.arange(64), weights=patch.sum((axis, 2))) for axis in (0, 1)]
        assert centre == pytest.approx(np.add(shift, 31.5), abs=0.05)


def test_dropout_zeroes_whole_channels_and_keeps_the_mean(rng):
    sample = with_dropout(np.ones((2, 2, 4000), np.float32), rng)
    assert (sample == sample[0, 0]).all()
    assert (sample.dtype, set(sample.ravel())) == (np.float32, {0, 1.25})
    assert sample.mean() == pytest.approx(1, abs=0.03)


def bowl_at(best):
    return lambda boxes: (-np.square(boxes - best).sum(-1), 0.01 * (best - boxes))


def test_candidates_climb_to_the_best_box(rng):
    best = (110, 125, 70, 50)
    assert refine(Box(115, 115, 58, 58), bowl_at(best), AtomConfig(), rng) == pytest.approx(best, abs=0.5)


def test_thin_candidates_are_dropped_up_to_a_limit(rng):
    thin = Box(140, 70, 12, 140)
    assert refine(thin, bowl_at(thin), AtomConfig(random_candidates=0), rng) is None
    assert refine(thin, bowl_at(thin), AtomConfig(random_candidates=0, max_aspect=12), rng) == thin


@pytest.mark.parametrize(
    "setting",
    [
        {"search_size": 100},
        {"patch_variant": "float"},
        {"memory_size": 30},
        {"update_interval": 0},
        {"memory_rate": 1},
        {"seed": -1},
        {"blurs": ((0, 1),)},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_unusable_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        changed(AtomConfig(), setting)
