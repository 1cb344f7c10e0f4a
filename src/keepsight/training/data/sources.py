"""Readers of training data."""

import json
from functools import partial, cache
from pathlib import Path
import av, cv2, numpy as np
from keepsight.geometry.boxes import Box
from keepsight.training.data.specimens import Sighting, Subject


def read_image(p):
    return cv2.imread(str(p), cv2.IMREAD_COLOR_RGB)


def read_mask(p):
    m = cv2.imread(str(p), 0)
    return m > m.max() // 2


def poly(polys, h, w):
    m = np.zeros((h, w), np.uint8)
    for p in polys:
        cv2.fillPoly(m, [np.round((np.reshape(p, (-1, 2)) - 0.5) * 8).astype(np.int32)], 1, shift=3)
    return m > 0


def read_subjects(path):
    path = Path(path)
    if (path / "images").is_dir():
        return [
            Subject([Sighting(partial(read_image, p), None, partial(read_mask, path / "masks" / (p.stem + ".png")))])
            for p in sorted((path / "images").iterdir())
        ]
    if (path / "annotations").is_dir():
        j = json.loads((path / "annotations/instances_train2017.json").read_text())
        im = {
            i["id"]: (partial(read_image, path / "train2017" / i["file_name"]), i["height"], i["width"])
            for i in j["images"]
        }
        return [
            Subject(
                [Sighting(im[a["image_id"]][0], None, partial(poly, a["segmentation"], *im[a["image_id"]][1:]))],
                str(a["category_id"]),
            )
            for a in j["annotations"]
            if not a["iscrowd"] and a["area"] >= 600 and a["area"] >= 0.25 * a["bbox"][2] * a["bbox"][3]
        ]
    out = []
    for d in sorted(path.iterdir()):
        fr = [f.to_ndarray(format="rgb24") for f in av.open(str(d / "video.mp4")).decode(video=0)]
        b = np.loadtxt(d / "groundtruth.txt", delimiter=",")
        out.append(
            Subject(
                [
                    Sighting(
                        partial(fr.__getitem__, i),
                        Box(*b[i]),
                        partial(read_mask, d / f"masks/{i:05d}.png") if (d / "masks").is_dir() else None,
                    )
                    for i in range(len(b))
                    if b[i, 2:].min() > 1
                ]
            )
        )
    return out
