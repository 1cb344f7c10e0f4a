import subprocess
import sys

import pytest

from tests.support import benchmarks as make
from tests.support.benchmarks import parsed, refusal, square_boxes, write, write_boxes

CLEAN = "8,10,12,12\n10.5,10,12,12\nnan,nan,nan,nan\n14,10,12,12\n"


@pytest.fixture
def score(cli, tmp_path):
    for name in "ab":
        write(tmp_path / "truth" / f"{name}.txt", CLEAN)
        write_boxes(tmp_path / "mine" / f"{name}.txt", square_boxes(4) + 1)
    return lambda *more: cli("score", tmp_path / "mine", "--truth", tmp_path / "truth", "--json", *more)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffx,y,w,h\r\n" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", "\t", 3).replace(",", "; ", 3),
        CLEAN.replace("nan", "0").rstrip(),
        CLEAN.replace("8,10,12,12", "8,10,20,10,20,22,8,22"),
    ],
)
def test_truth_as_people_save_it_scores_the_same(score, tmp_path, text):
    clean = parsed(score())
    write(tmp_path / "truth" / "a.txt", text)
    assert parsed(score()) == clean
    assert 0 < clean["auc"] < 0.75


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n" * 3, "b.txt: has 3 rows, but 4 are needed"),
        ("1,2,3,4\n" * 5, "b.txt: has 5 rows, but 4 are needed"),
        ("1,2,3,4\n\n1,2,x,4\n1,2,3,4\n1,2,3,4\n", "b.txt, line 3"),
        ("1,2,3,4\n1,2,3\n1,2,3,4\n1,2,3,4\n", "b.txt, line 2"),
        ("", "b.txt: holds no box"),
    ],
)
def test_a_bad_result_file_is_refused_by_name_and_line(score, tmp_path, text, message):
    write(tmp_path / "mine" / "b.txt", text)
    assert message in refusal(score())


def test_a_missing_sequence_is_refused_unless_a_subset_is_asked_for(score, tmp_path):
    (tmp_path / "mine" / "b.txt").unlink()
    assert "no results for the sequence b" in refusal(score())
    assert list(parsed(score("--list", write(tmp_path / "names.txt", "a\r\n")))["sequences"]) == ["a"]
    assert "no sequence named c" in refusal(score("--sequence", "c"))


@pytest.mark.parametrize(
    ("truth", "result"), [("Jogging.1", "Jogging_1"), ("Human4", "Human4-2"), ("Human4-2", "Human4")]
)
def test_other_toolkits_spellings_of_names(score, tmp_path, truth, result):
    (tmp_path / "truth" / "b.txt").rename(tmp_path / "truth" / f"{truth}.txt")
    (tmp_path / "mine" / "b.txt").rename(tmp_path / "mine" / f"{result}.txt")
    found = parsed(score())["sequences"]
    assert found[truth] == found["a"]


def test_one_track_against_one_box_file(cli, score, tmp_path):
    rows = [f"{n},{n / 30},a,{x},{y},{w},{h},0.9,1\n" for n, (x, y, w, h) in enumerate(square_boxes(4) + 1)]
    track = write(tmp_path / "track.csv", "frame,time,target,x,y,w,h,score,visible\n" + "".join(rows))
    assert (
        parsed(cli("score", track, "--truth", tmp_path / "truth" / "a.txt", "--json"))["auc"] == parsed(score())["auc"]
    )


@pytest.mark.parametrize(
    ("protocol", "message"),
    [("davis", "needs true masks"), ("vot2020", "needs anchors"), ("vot2018", "absent in frame 2"), ("got10k", "size")],
)
def test_truth_that_does_not_suit_the_protocol(score, protocol, message):
    assert message in refusal(score("--protocol", protocol))


def test_withheld_truth_cannot_be_scored(cli, tmp_path):
    test = make.make_got10k(tmp_path / "test", "GOT-10k_Test_000001", withheld=True)
    assert "first frame only" in refusal(cli("score", tmp_path, "--truth", test))
    make.make_got10k(tmp_path / "val")
    assert "name the folder of one part" in refusal(cli("score", tmp_path, "--truth", tmp_path))


@pytest.mark.usefixtures("score")
def test_scoring_needs_no_extra(tmp_path):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'matplotlib', 'jinja2', 'ray', 'trax', 'scipy']));"
        "from keepsight.cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "score", "mine", "--truth", "truth"]
    assert "2 sequences, otb protocol" in subprocess.check_output(command, cwd=tmp_path, text=True)
