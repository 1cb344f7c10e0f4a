"""Tiny datasets in each benchmark's layout. They show the moving square that the "bright" tracker follows exactly."""

import json

import cv2
import numpy as np

from keepsight.formats.vot_rows import rows_text
from keepsight.geometry.regions import RunLengthMask
from tests.support.videos import square_frames


def square_boxes(count):
    return np.array([(8 + 2 * (index % 20), 10, 12, 12) for index in range(count)], float)


def square_masks(count):
    return square_frames(count)[..., 0] == 255


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_boxes(path, rows):
    return write(path, "".join(",".join(f"{value:g}" for value in row) + "\n" for row in rows))


def write_column(path, values):
    return write(path, "".join(f"{value}\n" for value in values))


def write_images(folder, images, first=1, digits=4):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, first):
        cv2.imwrite(str(folder / f"{number:0{digits}d}.png"), image[..., ::-1] if image.ndim == 3 else image)


def make_own(root, name="a", count=6, boxes=None):
    write_images(root / name / "frames", square_frames(count))
    write_boxes(root / name / "boxes.csv", square_boxes(count) if boxes is None else boxes)
    return root


def make_otb(root, name="a", count=6):
    write_images(root / name / "img", square_frames(count))
    write_boxes(root / name / "groundtruth_rect.txt", square_boxes(count))
    return root


def make_lasot(root, name="a-1", count=6):
    folder = root / name.rpartition("-")[0] / name
    write_images(folder / "img", square_frames(count))
    write_boxes(folder / "groundtruth.txt", square_boxes(count))
    for flags in ("full_occlusion.txt", "out_of_view.txt"):
        write(folder / flags, ",".join("0" * count))
    write(folder / "nlp.txt", "a white square")
    return root


def make_got10k(root, name="GOT-10k_Val_000001", count=6, withheld=False):
    write_images(root / name, square_frames(count))
    write_boxes(root / name / "groundtruth.txt", square_boxes(1 if withheld else count))
    if not withheld:
        write_column(root / name / "cover.label", [8] * count)
        write(root / name / "meta_info.ini", "[METAINFO]\nresolution: (64, 48)")
    return root


def make_trackingnet(root, name="a_0", count=6, withheld=False):
    write_images(root / "frames" / name, square_frames(count), first=0, digits=1)
    write_boxes(root / "anno" / f"{name}.txt", square_boxes(1 if withheld else count))
    return root


def make_uav123(root, name="a", count=6):
    write_images(root / "data_seq" / "UAV123" / name, square_frames(count), digits=6)
    write_boxes(root / "anno" / "UAV123" / f"{name}.txt", square_boxes(count))
    return root


def make_vot(root, name="a", count=6, truth=None):
    write_images(root / name / "color", square_frames(count), digits=8)
    write(root / name / "sequence", "channels.color=color/%08d.png\nwidth=64\nheight=48\n")
    polygons = [(x, y, x + w, y, x + w, y + h, x, y + h) for x, y, w, h in square_boxes(count)]
    write_boxes(root / name / "groundtruth.txt", polygons if truth is None else truth)
    return root


def make_vot2020(root, name="a", count=6):
    make_vot(root, name, count)
    write(root / name / "groundtruth.txt", rows_text(map(RunLengthMask.encode, square_masks(count))))
    write_column(root / name / "anchor.value", [1, *[0] * (count - 2), -1])
    return root


def make_vot_long_term(root, name="a", count=6):
    """The square is gone from the last two frames."""
    frames, boxes = square_frames(count), square_boxes(count)
    frames[-2:], boxes[-2:] = 0, np.nan
    make_vot(root, name, count, boxes)
    write_images(root / name / "color", frames, digits=8)
    return root


def make_davis(root, name="a", count=6):
    write_images(root / "JPEGImages" / "480p" / name, square_frames(count), first=0, digits=5)
    write_images(root / "Annotations" / "480p" / name, square_masks(count) * np.uint8(255), first=0, digits=5)
    return root


def parsed(outcome, status=0):
    assert outcome.status == status, outcome.err
    return json.loads(outcome.out)


def refusal(outcome):
    """The one line with which a command refused."""
    assert (outcome.status, outcome.out) == (2, ""), outcome.err
    return outcome.err.splitlines()[-1]
