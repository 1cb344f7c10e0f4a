import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from keepsight.formats.exports.coco import column_runs
from keepsight.geometry.regions import RunLengthMask
from keepsight.media.images import read_image, write_labels
from tests.support.videos import difference, square_frames, write_video

ODD = '=<a> & "é": #1'
TRACK = """frame,time,target,x,y,w,h,score,visible
1,0.040000,car,10.500,10.000,12.000,12.250,1.0000,1
2,0.080000,car,12.000,10.000,12.000,12.000,0.1000,0
3,0.120000,car,-4.000,36.000,12.000,24.000,0.7500,1
3,0.120000,"'=<a> & ""é"": #1",32.000,0.000,16.000,12.000,0.5000,1
"""
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def convert(cli, tmp_path, monkeypatch):
    """Converts track.csv, of a clip of 5 frames of 64x48, to `out`."""
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", square_frames(5))
    Path("track.csv").write_text(TRACK, encoding="utf-8")
    return lambda to, *options: cli("convert", "track.csv", "--to", to, "--source", "clip.mp4", "-o", "out", *options)


def text(name="out"):
    return Path(name).read_text(encoding="utf-8")


def test_our_csv_comes_back_in_order_after_a_spreadsheet_has_sorted_it(convert):
    header, *rows = TRACK.splitlines()
    Path("track.csv").write_text("\n".join([header, *rows[::-1]]), encoding="utf-8-sig")
    convert("csv")
    ends = [f",{'seen' if row.endswith('1') else 'lost'},64,48" for row in rows]
    assert text().splitlines() == [f"{header},state,frame_width,frame_height", *map(str.__add__, rows, ends)]


def test_motchallenge_counts_frames_identities_and_pixels_from_one(convert):
    convert("mot")
    assert np.loadtxt("out", delimiter=",").tolist() == [
        [2, 1, 11.5, 11, 12, 12.25, 1, -1, -1, -1],
        [4, 1, -3, 37, 12, 24, 0.75, -1, -1, -1],
        [4, 2, 33, 1, 16, 12, 0.5, -1, -1, -1],
    ]
    convert("mot-gt", "--overwrite", "--target", ODD)
    assert text() == "4,1,33.000,1.000,16.000,12.000,1,1,1\n"


def test_numbers_can_be_matched_to_names_and_a_numbered_target_keeps_its_number(convert):
    Path("track.csv").write_text(TRACK + "4,0.16,1,1,1,5,5,1,1\n", encoding="utf-8")
    assert "'car' has the number 2." in convert("mot").err
    assert np.loadtxt("out", delimiter=",")[:, :2].tolist() == [[2, 2], [4, 2], [4, 3], [5, 1]]
    convert("otb", "-o", "otb")
    assert text("otb/groundtruth_rect.1.txt").splitlines()[4] == "2.000,2.000,5.000,5.000"
    convert("targets", "--overwrite", "--class", "1=bus", "--class", "thing")
    assert text() == 'number,target,class\n1,1,bus\n2,car,thing\n3,"\'=<a> & ""é"": #1",thing\n'


def test_what_is_missing_is_said(convert):
    assert convert("mot", "--target", "car").err == "'car' is not tracked in 2 frames (0, 4).\n"


def test_otb_has_a_line_for_every_frame_and_a_file_for_each_target(convert):
    convert("otb")
    absent = [np.nan] * 4
    expected = [absent, [11.5, 11, 12, 12.25], absent, [-3, 37, 12, 24], absent]
    np.testing.assert_array_equal(np.loadtxt("out/groundtruth_rect.1.txt", delimiter=","), expected)
    assert text("out/groundtruth_rect.2.txt").splitlines()[3] == "33.000,1.000,16.000,12.000"


def test_cvat_ends_each_visible_stretch_and_keeps_labels_as_text(convert):
    convert("cvat")
    root = ElementTree.parse("out").getroot()
    assert (
        [name.text for name in root.iter("name")] == [each.get("label") for each in root.iter("track")] == ["car", ODD]
    )
    boxes = [[float(box.get(key)) for key in ("frame", "outside", "xtl", "ybr")] for box in root.find("track")]
    assert boxes == [[1, 0, 10.5, 22.25], [2, 1, 10.5, 22.25], [3, 0, -4, 60], [4, 1, -4, 60]]


def test_yolo_clips_boxes_and_a_new_export_leaves_nothing_of_the_old(convert):
    yaml = pytest.importorskip("yaml")
    convert("yolo", "--images")
    assert yaml.safe_load(text("out/data.yaml"))["names"] == {0: "car", 1: ODD}
    expected = [[0, 4 / 64, 42 / 48, 8 / 64, 12 / 48], [1, 40 / 64, 6 / 48, 16 / 64, 12 / 48]]
    np.testing.assert_allclose(np.loadtxt("out/labels/train/frame_000003.txt"), expected, atol=1e-6)
    image = read_image("out/images/train/frame_000003.jpg")
    assert np.argmin([difference(image, frame) for frame in square_frames(5)]) == 3

    Path("out/notes.txt").touch()
    assert "--overwrite" in convert("yolo").err
    convert("yolo", "--overwrite", "--target", ODD)
    assert sorted(path.name for path in Path("out").rglob("*.*")) == ["data.yaml", "frame_000003.txt", "notes.txt"]


def test_pycocotools_reads_the_same_boxes_and_masks(convert):
    coco = pytest.importorskip("pycocotools.coco")
    labels = np.zeros((48, 64), np.uint8)
    labels[36:, :5], labels[:12, 32:48], labels[4:6, 36:40] = 1, 2, 0
    Path("masks").mkdir()
    for frame in (1, 2, 3):
        write_labels(f"masks/{frame:06d}.png", labels * (frame == 3), np.zeros((3, 3)))
    assert convert("coco", "--masks", "masks").status == 0
    dataset = coco.COCO("out")
    assert [category["name"] for category in dataset.cats.values()] == ["car", ODD]
    first, *others = dataset.anns.values()
    assert (dataset.imgs[first["image_id"]]["file_name"], first["bbox"]) == ("frame_000001.jpg", [10.5, 10, 12, 12.25])
    assert [each["bbox"] for each in others] == [[-4, 36, 12, 24], [32, 0, 16, 12]]
    for each in others:
        np.testing.assert_array_equal(dataset.annToMask(each), labels == each["category_id"])
        assert each["area"] == (labels == each["category_id"]).sum()


@given(arrays(bool, (4, 5)))
def test_column_runs_describe_any_mask(mask):
    runs = column_runs(RunLengthMask.encode(mask), 5, 4)
    np.testing.assert_array_equal(np.repeat(np.arange(len(runs)) % 2, runs).reshape(5, 4).T, mask)


def test_a_zip_holds_the_annotations_and_the_images_that_they_name(convert):
    convert("coco", "--images", "-o", "a.zip")
    with zipfile.ZipFile("a.zip") as archive:
        images = json.loads(archive.read("annotations/instances_default.json"))["images"]
        assert archive.namelist()[1:] == [f"images/default/{image['file_name']}" for image in images]
    assert len(images) == 2


@pytest.mark.parametrize(
    ("row", "arguments", "words"),
    [
        ("5,0,car,1,1,1,1,1,1", ("mot",), "there is no frame 5"),
        ("1,0,car,1,1,1,1,1,1", ("mot",), "frame 1 of 'car': there are two rows"),
        ("4,0,car,1,1,-1,1,1,1", ("mot",), "negative size"),
        ("", ("coco", "--source", ""), "--source"),
        ("", ("mot", "--images"), "holds no images"),
        ("", ("coco", "--class", "bus=vehicle"), "no target is called 'bus'"),
        ("4,0,bus,1,1,1,1,1,1", ("yolo",), "every frame has a target that is lost or not tracked"),
        ("", ("mot", "--target", "bus"), "no target is called 'bus'"),
        ("", ("coco", "--masks", "none"), "000001.png"),
        ("", ("keyframes",), "only the work file"),
        ("", ("csv", "-o", "track.csv", "--overwrite"), "is the input"),
        ("", ("csv", "-o", "clip.mp4", "--overwrite"), "is the input"),
    ],
)
def test_a_refusal_writes_nothing(convert, row, arguments, words):
    Path("track.csv").write_text(TRACK + row, encoding="utf-8")
    outcome = convert(*arguments)
    assert (outcome.status, words in outcome.err, Path("out").exists()) == (2, True, False), outcome.err
