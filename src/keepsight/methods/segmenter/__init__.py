"""The network of our light segmenter, and its training. `keepsight.segmentation` runs its export."""

from keepsight.methods.entry import Entry as Entry

TASKS = {"segmenter": "keepsight.methods.segmenter.task:SegmenterTask"}
