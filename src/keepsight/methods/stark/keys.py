"""Our parameter names in the checkpoints of STARK."""

from keepsight.methods.templates.keys import DETR, RESNET, TOWERS
from keepsight.weights.key_map import KeyMap

STARK = KeyMap(
    renames=(
        *TOWERS,
        *RESNET,
        (r"^reduce\.", "bottleneck."),
        ("^query$", "query_embed.weight"),
        (r"^score_head\.", "cls_head."),
        *DETR,
    )
)
