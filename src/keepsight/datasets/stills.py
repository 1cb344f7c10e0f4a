"""Training data of still pictures: COCO's layout, and folders of images with masks."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from keepsight.arrays import Mask
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import polygon_mask
from keepsight.media.images import list_images, read_mask

MIN_COCO_AREA = 600  # px; smaller objects have rough outlines and little to recognise
MIN_COCO_FILL = 0.25  # of the box; below it an object is mostly hidden, or in pieces

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StillObject:
    picture: Path
    box: Box | None
    read_mask: Callable[[], Mask]
    category: str = ""


def read_stills(root: Path) -> list[StillObject] | None:
    """The objects under `root`, or None if it is in neither layout."""
    if (root / "images").is_dir() and (root / "masks").is_dir():
        return _images_with_masks(root)
    if files := sorted(root.glob("annotations/instances_train*.json")):
        return _coco(root, files[-1])
    return None


def _images_with_masks(root: Path) -> list[StillObject]:
    masks = {mask.stem: mask for mask in list_images(root / "masks")}
    pictures = list_images(root / "images")
    if unmasked := [picture for picture in pictures if picture.stem not in masks]:
        raise InputError(f"{unmasked[0]} has no mask of the same name in {root / 'masks'}")
    return [StillObject(picture, None, partial(read_mask, masks[picture.stem])) for picture in pictures]


def _coco(root: Path, annotations: Path) -> list[StillObject]:
    folder = root / annotations.stem.removeprefix("instances_")
    try:
        content = json.loads(annotations.read_bytes())
        pictures = {picture["id"]: picture for picture in content["images"]}
        objects = []
        for item in content["annotations"]:
            box, picture = Box(*item["bbox"]), pictures[item["image_id"]]
            if isinstance(item["segmentation"], list) and item["area"] >= max(MIN_COCO_AREA, MIN_COCO_FILL * box.area):
                mask = partial(_joined_polygons, item["segmentation"], (picture["height"], picture["width"]))
                objects.append(StillObject(folder / picture["file_name"], box, mask, str(item["category_id"])))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{annotations} is not a file of COCO instances: {error!r}") from error
    if skipped := len(content["annotations"]) - len(objects):
        logger.warning("%s: skipped %d objects that are tiny, mostly hidden or crowds", root, skipped)
    return objects


def _joined_polygons(polygons: list[list[float]], shape: tuple[int, int]) -> Mask:
    return np.any([np.zeros(shape, bool), *(polygon_mask(polygon, shape) for polygon in polygons)], 0)
