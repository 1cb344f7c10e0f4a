"""What ATOM, DiMP and DWOP-EFO share: a filter learnt on the video finds the target, and a network sizes its box."""

from typing import Any

KEY_MAP = "keepsight.methods.filters.keys:PUBLISHED"
COMPACT: dict[str, Any] = {
    "frozen_backbone": "timm/resnet18.tv_in1k",
    "overlap_width": 64,
    "overlap_hidden_width": 128,
    "max_aspect": 1000.0,  # under the published limit a thin target stands still, as all its candidates are dropped
    # The narrow network is drawn to whole objects, and in full steps takes a face's box to the chest in ten frames.
    "size_rate": 0.1,
    "centre_rate": 0.3,
    # At the published 0.25, the box stays behind a small, fast target, which soon leaves the patch.
    "not_found_score": 0.1,
    "visible_score": 0.25,
}


def on_drive(file: str, drive_id: str) -> str:
    return f"The authors' file is {file}, at https://drive.google.com/file/d/{drive_id}"
