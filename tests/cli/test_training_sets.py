"""YOLO, COCO and CVAT, as readers that other people wrote see them."""

from pathlib import Path

import numpy as np
import pytest

from keepsight.geometry.masks import polygon_mask
from keepsight.media.images import write_labels
from tests.support.videos import square_frames, write_video

pytest.importorskip("dagshub_annotation_converter")

from dagshub_annotation_converter.converters import coco, cvat, yolo
from dagshub_annotation_converter.formats.yolo import YoloContext

CLASSES = "--class", "person", "--class", "ball=é: <1>"
NAMES = {"ann": "person", "bob": "person", "ball": "é: <1>"}
LOST, ABSENT = 3, 5  # the frames in which bob is


def box_of(label, frame):
    return (2.5 + frame, {"ann": 2, "bob": 16, "ball": 32}[label], 12, 10.25)


def seen(frame):
    return [label for label in NAMES if label != "bob" or frame not in (LOST, ABSENT)]


@pytest.fixture
def convert(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", square_frames(11))
    lines = ["frame,time,target,x,y,w,h,score,visible,state"]
    for frame in range(11):
        for label in NAMES:
            state = "1,seen" if label in seen(frame) else "0,lost" if frame == LOST else "0,absent"
            lines.append(f"{frame},{frame / 25},{label},{','.join(map(str, box_of(label, frame)))},0.9,{state}")
    Path("track.csv").write_text("\n".join(lines))
    return lambda to, *more: cli(
        "convert", "track.csv", "--to", to, "--source", "clip.mp4", "-o", "out", *CLASSES, *more
    )


def read_yolo(kind):
    context = YoloContext.from_yaml_file("out/data.yaml", kind)
    context.path = Path("out").absolute()
    return context, yolo.load_yolo_from_fs_with_context(context)


def assert_boxes(annotations, frame):
    found = [each.denormalized() for each in annotations]
    assert [each.ensure_has_one_category() for each in found] == [NAMES[label] for label in seen(frame)]
    boxes = [(each.left, each.top, each.width, each.height) for each in found]
    np.testing.assert_allclose(boxes, [box_of(label, frame) for label in seen(frame)], atol=0.01)


def test_yolo_leaves_out_a_lost_frame_keeps_an_absent_one_and_validates_on_the_last(convert):
    assert "leaves out 1 frame (3)" in convert("yolo", "--images").err
    context, images = read_yolo("bbox")
    parts = {context.train_path: [0, 1, 2, 4, 5, 6, 7, 8], context.val_path: [9, 10]}
    expected = {str(folder / f"frame_{frame:06d}.jpg"): frame for folder, frames in parts.items() for frame in frames}
    assert images.keys() == expected.keys()
    for name, frame in expected.items():
        assert_boxes(images[name], frame)


def test_yolo_gives_masks_as_polygons_unless_boxes_are_asked_for(convert):
    labels = np.zeros((48, 64), np.uint8)
    labels[2:12, 3:15], labels[5:8, 6:9], labels[16:26, 3:6], labels[18:20, 9:15], labels[40:, :9] = 1, 0, 2, 2, 3
    Path("masks").mkdir()
    for frame in range(11):
        write_labels(f"masks/{frame:06d}.png", labels, np.zeros((4, 3)))
    convert("yolo", "--images", "--masks", "masks")
    outlines = read_yolo("segmentation")[1][str(Path("images/train/frame_000000.jpg"))]
    assert [each.ensure_has_one_category() for each in outlines] == list(NAMES.values())
    for number, outline in enumerate(outlines, 1):
        points = [(point.x, point.y) for point in outline.denormalized().points]
        np.testing.assert_array_equal(polygon_mask(points, labels.shape), labels == number)
    convert("yolo-boxes", "--images", "--masks", "masks", "--overwrite")
    assert_boxes(read_yolo("bbox")[1][str(Path("images/val/frame_000010.jpg"))], 10)


def test_coco_has_a_category_for_each_class(convert):
    convert("coco")
    images, context = coco.load_coco_from_file("out")
    assert len(context.categories) == 2
    for frame in range(11):
        assert_boxes(images[f"frame_{frame:06d}.jpg"], frame)


def test_coco_leaves_out_a_frame_that_would_show_a_lost_target_as_background(convert, cli):
    cli("convert", "track.csv", "--to", "coco", "--source", "clip.mp4", "--target", "bob", "-o", "bob.json")
    images = pytest.importorskip("pycocotools.coco").COCO("bob.json").imgs
    assert [number - 1 for number in images] == [frame for frame in range(11) if frame != LOST]


def test_cvat_has_a_track_for_each_target_and_a_label_for_each_class(convert):
    convert("cvat")
    video = cvat.load_cvat_from_xml_file("out")
    for frame in range(11):
        assert_boxes([box for track in video.tracks for box in track.annotations if box.frame_number == frame], frame)
    assert (len(video.tracks), Path("out").read_text(encoding="utf-8").count('"name">ann<')) == (3, 11)
