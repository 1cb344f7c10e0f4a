"""Our parameter names in the checkpoints of STARK."""

from keepsight.methods.templates.keys import RESNET, TORCH_ATTENTION, TOWERS
from keepsight.weights.key_map import KeyMap

STARK = KeyMap(
    renames=(
        *TOWERS,
        *RESNET,
        (r"^reduce\.", "bottleneck."),
        ("^query$", "query_embed.weight"),
        (r"^score_head\.", "cls_head."),
        (r"^(encoder\.\d+)\.feed_forward\.norm", r"\1.norm2"),
        (r"feed_forward\.norm", "norm3"),
        (r"feed_forward\.mlp\.fc", "linear"),
        (r"self_attention\.norm", "norm1"),
        (r"cross_attention\.norm", "norm2"),
        ("self_attention", "self_attn"),
        ("cross_attention", "multihead_attn"),
        (r"^(encoder|decoder)\.", r"transformer.\1.layers."),
        (r"^decoder_norm\.", "transformer.decoder.norm."),
        *TORCH_ATTENTION,
    )
)
