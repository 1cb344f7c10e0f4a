"""SAM 2.1 (Ravi et al., 2024) as a tracker: its video model on whole frames."""

from keepsight.configs.sam2 import Sam2Config
from keepsight.methods.entry import Entry

TRACKERS = [
    Entry(
        "sam2",
        "SAM 2.1 on whole frames, with its own masks; wants a GPU",
        Sam2Config(),
        "keepsight.methods.sam2.method:Sam2",
        pretrained=True,
        extra="sam",
    )
]
