"""Our parameter names in the checkpoints of MixFormer."""

from keepsight.methods.templates.keys import PATCHES, TOWERS
from keepsight.weights.key_map import KeyMap

_SCORE_BRANCH = (
    (r"^score_head\.token", "score_branch.score_token"),
    (r"^score_head\.norm", "score_branch.norm1"),
    (r"^score_head\.judge", "score_branch.score_head"),
    (r"^score_head\.readings\.(\d)\.norm", r"score_branch.norm2.\1"),
    (r"^score_head\.readings\.(\d)\.proj", r"score_branch.proj.\1"),
    (r"^score_head\.readings\.(\d)\.([qkv])\w+", r"score_branch.proj_\2.\1"),
)

_IMAGENET_LEFTOVERS = (r"backbone\.(cls_token$|pos_embed$|norm\.|head\.)",)

MIXVIT = KeyMap(
    renames=(
        *TOWERS,
        *_SCORE_BRANCH,
        PATCHES,
        ("template_position", "pos_embed_t"),
        ("search_position", "pos_embed_s"),
    ),
    unused=_IMAGENET_LEFTOVERS,
)

MIXCVT = KeyMap(
    renames=(
        *TOWERS,
        *_SCORE_BRANCH,
        PATCHES,
        (r"^backbone\.(\d)\.norm", r"backbone.\1.patch_embed.norm"),
        (r"^backbone\.", "backbone.stage"),
        (r"attn\.([qkv])\w+\.local", r"attn.conv_proj_\1"),
        (r"attn\.([qkv])\w+\.linear", r"attn.proj_\1"),
    ),
    unused=_IMAGENET_LEFTOVERS,
)
