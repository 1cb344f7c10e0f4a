"""The network of our light segmenter, and its training. `keepsight.segmentation` runs its export."""

from keepsight.methods.entry import Entry as Entry
from keepsight.methods.filters import COMPACT as COMPACT
from keepsight.methods.filters import KEY_MAP as KEY_MAP
from keepsight.methods.filters import on_drive as on_drive
from keepsight.methods.templates import COMPACT_STREAMS as COMPACT_STREAMS
from keepsight.methods.templates import COMPACT_VIT as COMPACT_VIT
from keepsight.methods.templates import released as released

TASKS = {"segmenter": "keepsight.methods.segmenter.task:SegmenterTask"}
