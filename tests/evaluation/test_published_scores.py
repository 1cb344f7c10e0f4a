"""Our scores against those of each benchmark's toolkit, for the whole set and for every sequence."""

import json
import tarfile

import pytest

from tests.support.benchmarks import parsed

ROWS = [
    ("otb100", "truth", "results/SiamRPN++", "otb", "SiamRPN++/got10k"),
    ("otb100", "truth", "results/DaSiamRPN", "otb", "DaSiamRPN/got10k"),
    ("lasot", "truth", "results/DiMP50", "lasot", "DiMP50/official"),
    ("vot2018", "truth", "results/Ocean-online", "vot2018", "Ocean-online/pysot"),
    ("small", "got10k/val", "got10k/results/demo", "got10k", "got10k/demo/got10k"),
    ("small", "trackingnet/TEST", "trackingnet/results/demo", "trackingnet", "trackingnet/demo/devkit"),
    ("small", "vot2020/sequences", "vot2020/results/boxes", "vot2020", "vot2020/boxes/vot-toolkit"),
    ("small", "vot2020/sequences", "vot2020/results/masks/baseline", "vot2020", "vot2020/masks/vot-toolkit"),
    ("small", "votlt/sequences", "votlt/results/demo", "vot-lt", "votlt/demo/vot-toolkit"),
]


def our_names(expected):
    skipped = ("sequences", "frames", "speed_fps")
    return {"auc" if name == "success" else name: value for name, value in expected.items() if name not in skipped}


@pytest.mark.parametrize(("archive", "truth", "results", "protocol", "entry"), ROWS, ids=[row[-1] for row in ROWS])
def test_scores_equal_the_toolkits(shared, tmp_path_factory, cli, archive, truth, results, protocol, entry):
    folder = tmp_path_factory.getbasetemp() / archive
    if not folder.exists():
        with tarfile.open(shared / "data" / "scoring" / f"{archive}.tar.xz") as packed:
            packed.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    for key in entry.split("/"):
        expected = expected[key]
    scores = parsed(cli("score", folder / results, "--truth", folder / truth, "--json"))
    assert scores["protocol"] == protocol
    parts = [(scores["sequences"][name], values) for name, values in expected.get("sequences", {}).items()]
    for ours, theirs in [(scores, expected), *parts]:
        assert {name: ours[name] for name in our_names(theirs)} == pytest.approx(our_names(theirs), abs=1e-7)
