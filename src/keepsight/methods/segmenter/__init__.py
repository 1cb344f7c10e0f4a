"""The network of our light segmenter, and its training. `keepsight.segmentation` runs its export."""

TASKS = {"segmenter": "keepsight.methods.segmenter.task:SegmenterTask"}
