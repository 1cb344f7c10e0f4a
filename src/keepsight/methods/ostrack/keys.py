"""Our parameter names in the checkpoints of OSTrack and ODTrack."""

from keepsight.methods.templates.keys import PATCHES, TOWERS
from keepsight.weights.key_map import KeyMap

OSTRACK = KeyMap(
    renames=(
        *TOWERS,
        PATCHES,
        ("template_position", "pos_embed_z"),
        ("search_position", "pos_embed_x"),
        (r"^norm\.", "backbone.norm."),
        ("^token$", "backbone.cls_token"),
        ("^token_position$", "backbone.cls_pos_embed"),
    ),
    unused=(r"backbone\.(cls_token|pos_embed)$",),
    optional=(r"dpe\.",),  # the plug-in starts as the identity
)
