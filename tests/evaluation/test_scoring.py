import numpy as np
import pytest

from keepsight.evaluation.protocols import PROTOCOLS
from keepsight.evaluation.scoring import Results, Scores, differences


def scores(label, values):
    tallies = {
        str(n): {"j": value, "f": value, "above": np.zeros(21), "objects": 1.0} for n, value in enumerate(values)
    }
    return Scores(Results(label, {}), PROTOCOLS["davis"], tallies, None)


def test_the_bootstrap_is_paired():
    values = np.linspace(0.1, 0.8, 12)
    (found,) = differences([scores("a", values), scores("b", values + 0.05)])
    assert found == ("a", "b", *[pytest.approx(0.05)] * 3)


def test_the_interval_is_about_two_standard_errors_each_way():
    gaps = np.random.default_rng(1).normal(0.02, 0.1, 200)
    (found,) = differences([scores("a", np.full(200, 0.5)), scores("b", 0.5 + gaps)])
    reach = 1.96 * gaps.std() / 200**0.5
    assert (found.low, found.high) == pytest.approx((gaps.mean() - reach, gaps.mean() + reach), abs=0.1 * reach)


def test_one_sequence_gives_no_interval():
    assert differences([scores("a", [0.1]), scores("b", [0.9])]) == []
