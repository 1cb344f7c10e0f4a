from html.parser import HTMLParser

import numpy as np
import pytest

from keepsight.datasets import find_datasets
from keepsight.evaluation.attributes import measured_attributes
from tests.support import benchmarks as make
from tests.support.benchmarks import refusal, square_boxes, write
from tests.support.bright import bright_tracker  # noqa: F401

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

LABEL = '<script>"$\\bad$'


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_shows_where_a_tracker_failed(cli, tmp_path):
    truth = square_boxes(6)
    truth[4:] = 50, 36, 4, 10
    make.make_own(make.make_own(tmp_path / "data", "a", boxes=truth), "b", boxes=truth)
    report, figures = tmp_path / "report.html", tmp_path / "figures"
    trackers = "--tracker", "bright", "--label", LABEL, "--tracker", "bright", "--set", "level=255"
    outputs = "--results", tmp_path / "results", "--report", report, "--figures", figures
    assert cli("eval", tmp_path / "data", *trackers, *outputs).status == 0
    page = Page(report)
    assert "script" not in page.tags
    assert {LABEL, "a, frame 4", f"bright level=255 minus {LABEL}", "fast motion (2)"} <= set(page.texts)
    assert [link.partition(";")[0] for link in page.links] == ["data:image/svg+xml"] * 6 + ["data:image/jpeg"] * (8 + 4)
    assert "no radar chart" not in "".join(page.texts)
    names = "success", "precision", "normalised-precision", "auc-ranking", "attributes", "accuracy-against-speed"
    assert {file.name: file.read_bytes()[:4] for file in figures.iterdir()} == {
        f"{name}.{kind}": magic for name in names for kind, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF"))
    }
    assert "already exists" in refusal(cli("eval", tmp_path / "data", *trackers, *outputs))


def test_a_report_without_images_lists_the_failures(cli, tmp_path):
    write(tmp_path / "truth" / "a" / "sequence", "width=64\nheight=48")
    write(tmp_path / "truth" / "a" / "groundtruth.txt", "8,8,9,9\n" * 110)
    write(tmp_path / "mine" / "a" / "a_001.txt", "1\n" + "8,8,9,9\n" * 106 + "2\n0\n0\n")
    assert cli("score", tmp_path / "mine", "--truth", tmp_path / "truth", "--report", tmp_path / "r.html").status == 0
    assert "There is no radar chart" in "".join(Page(tmp_path / "r.html").texts)
    assert "107" in Page(tmp_path / "r.html").texts
    assert 'alt="EAO ranking"' in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("second", "attributes"),
    [
        ((1, 1, 30, 30), []),
        ((25, 0, 30, 30), ["fast motion"]),
        ((6, 6, 18, 18), ["small target", "scale change"]),
        ((0, 0, 50, 20), ["aspect ratio change"]),
        ((np.nan,) * 4, ["target absent"]),
    ],
)
def test_attributes_measured_on_the_truth(tmp_path, second, attributes):
    (dataset,) = find_datasets(make.write_boxes(tmp_path / "a.txt", [(0, 0, 30, 30), second]))
    assert measured_attributes(dataset.sequences[0]) == attributes
