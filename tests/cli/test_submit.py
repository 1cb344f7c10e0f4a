import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support import benchmarks as make
from tests.support.benchmarks import parsed, refusal, square_boxes, write, write_boxes
from tests.support.bright import bright_tracker  # noqa: F401

NAME = "GOT-10k_Test_000001"


@pytest.fixture
def submit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda results, *more: cli("submit", results, "--dataset", "test", "--output", "out.zip", *more)


def contents():
    with zipfile.ZipFile("out.zip") as archive:
        return {name: np.loadtxt(archive.open(name), delimiter=",") for name in archive.namelist()}


def test_got10k_from_eval_to_zip(cli, submit):
    make.make_got10k(Path("test"), NAME, withheld=True)
    folder = parsed(cli("eval", "test", "--tracker", "bright", "--json"))["trackers"]["bright"]["results"]["test"]
    assert f"keepsight submit {folder} " in cli("eval", "test", "--tracker", "bright").out
    assert "expects 180 sequences, not 1" in refusal(submit(folder))
    assert submit(folder, "--partial").status == 0
    found = contents()
    assert {name: rows.shape for name, rows in found.items()} == {
        f"{NAME}/{NAME}_001.txt": (6, 4),
        f"{NAME}/{NAME}_time.txt": (6,),
    }
    np.testing.assert_array_equal(found[f"{NAME}/{NAME}_001.txt"], square_boxes(6))
    assert "already exists" in refusal(submit(folder, "--partial"))
    write_boxes(Path(folder, NAME, f"{NAME}_002.txt"), square_boxes(6))
    assert "has 2 runs" in refusal(submit(folder, "--partial", "--overwrite"))


def test_trackingnet_gets_a_flat_zip_with_commas(submit):
    make.make_trackingnet(Path("test"), count=2, withheld=True)
    write(Path("mine/a_0.txt"), "1\t2\t3\t4\n5\t6\t7\t8\n")
    assert submit("mine", "--partial").status == 0
    assert {name: rows.tolist() for name, rows in contents().items()} == {"a_0.txt": [[1, 2, 3, 4], [5, 6, 7, 8]]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b_0", None, "no results for the sequence b_0"),
        ("b_0", "1,2,3,4\n", "b_0.txt: has 1 rows, but 2"),
        ("b_0", "1,2,3,4\nnan,nan,nan,nan\n", "b_0.txt, row 2"),
        ("ba_0", "1,2,3,4\n1,2,3,4\n", "confuse a_0.txt with ba_0.txt"),
    ],
)
def test_nothing_is_written_if_a_check_fails(submit, name, text, message):
    for each in ("a_0", name):
        make.make_trackingnet(Path("test"), each, count=2, withheld=True)
    write_boxes(Path("mine/a_0.txt"), square_boxes(2))
    if text:
        write(Path(f"mine/{name}.txt"), text)
    assert message in refusal(submit("mine", "--partial"))
    assert not Path("out.zip").exists()
