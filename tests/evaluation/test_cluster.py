"""Ray, on a cluster that this test starts on loopback."""

import secrets
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support import benchmarks as make
from tests.support.benchmarks import parsed, refusal
from tests.support.videos import square_frames, write_video

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

# Ray's API server starts even without the dashboard, and probes cloud metadata addresses; so it is left out.
CLUSTER = """
import sys
from unittest import mock

import ray

with mock.patch("ray._private.node.Node.start_api_server"):
    cluster = ray.init(
        "local", num_cpus=1, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, object_store_memory=10**8
    )
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on any system
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray would leave one in the home folder
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
        found = head.stdout.readline().decode().strip()
        assert found.startswith("127.0.0.1:")
        yield found


def test_a_cluster_gives_the_results_of_one_process(cli, tmp_path, address):
    data = make.make_otb(make.make_otb(tmp_path / "data", "a", 8), "b", 5)
    command = "eval", data, "--tracker", "opencv-csrt", "--json", "--results"
    alone, spread = parsed(cli(*command, tmp_path / "1")), parsed(cli(*command, tmp_path / "2", "--ray", address))
    assert spread["sequences"] == alone["sequences"]
    assert "has no GPU" in refusal(cli(*command, tmp_path / "3", "--ray", address, "--device", "cuda"))

    # The same cluster serves `batch`, since starting one takes long.
    write_video(tmp_path / "a.mp4", square_frames())
    (tmp_path / "b.mp4").write_text("no video")
    (tmp_path / "jobs.csv").write_text("a.mp4,8,10,12,12\nb.mp4,8,10,12,12\n")
    command = "batch", tmp_path / "jobs.csv", "--tracker", "opencv-csrt", "--output"
    for outcome in cli(*command, tmp_path / "4", "--workers", 1), cli(*command, tmp_path / "5", "--ray", address):
        assert (outcome.status, "b: failed" in outcome.err) == (1, True)
    assert (tmp_path / "5/a.csv").read_text() == (tmp_path / "4/a.csv").read_text()


def test_keepsight_starts_no_cluster(cli, tmp_path):
    data = make.make_otb(tmp_path / "data")
    assert "--workers" in refusal(cli("eval", data, "--results", tmp_path / "results", "--ray", "local"))
