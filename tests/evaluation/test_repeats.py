from dataclasses import dataclass, replace

import numpy as np
import pytest

from keepsight.evaluation.protocols import PROTOCOLS
from keepsight.evaluation.scoring import Results, Scores, averaged, differences
from keepsight.methods.base import Method, Result
from keepsight.methods.entry import Entry
from keepsight.methods.registry import TRACKERS
from tests.support import benchmarks as make
from tests.support.benchmarks import parsed
from tests.support.bright import bright_tracker  # noqa: F401


@dataclass(frozen=True)
class SeededConfig:
    seed: int = 0


class Seeded(Method):
    """It stands still, with a box that its seed widens."""

    def __init__(self, config):
        self.config = config

    def start(self, frame, box):
        return box.scaled(1 + self.config.seed, 1)

    def step(self, state, frame):
        return Result(state, 1.0, True)


def test_repeats_average_the_seeds_of_the_trackers_that_have_one(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(TRACKERS, "seeded", Entry("seeded", "", SeededConfig(), f"{__name__}:Seeded"))
    make.make_own(make.make_own(tmp_path / "data", "a"), "b")
    command = "eval", tmp_path / "data", "--results", tmp_path / "results", "--tracker", "seeded"
    alone = [parsed(cli(*command, "--set", f"seed={seed}", "--json"))["auc"] for seed in range(3)]
    found = parsed(cli(*command, "--tracker", "bright", "--repeats", 3, "--json"))["trackers"]
    assert len(set(alone)) == 3
    assert [run["auc"] for run in found["seeded"]["repeats"]] == alone
    assert found["seeded"]["auc"] == pytest.approx(np.mean(alone))
    assert "repeats" not in found["bright"]
    assert "auc over seeds" in cli(*command, "--repeats", 3).out


def test_a_gap_within_the_noise_of_the_seeds_is_not_settled():
    class Mean(type(PROTOCOLS["otb"])):
        def __init__(self):
            self.headline = "mean"

        def measures(self, total):
            return {"mean": total["sum"] / total["count"]}

    def run(level):
        tallies = {str(place): {"sum": level + place / 100, "count": 1.0} for place in range(10)}
        return Scores(Results("tracker", {}), Mean(), tallies, None)

    noisy = averaged([run(level) for level in (0.46, 0.52, 0.58)])
    (one_seed,), (all_seeds,) = (differences([run(0.5), other]) for other in (replace(noisy, repeats=()), noisy))
    assert one_seed.value == pytest.approx(all_seeds.value) == pytest.approx(0.02)
    assert (one_seed.verdict, all_seeds.verdict) == ("higher", "not settled")
    assert differences([run(0.7), noisy])[0].verdict == "lower"
