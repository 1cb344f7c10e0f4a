"""Our parameter names in the checkpoints of SimTrack."""

from keepsight.methods.templates.keys import TORCH_ATTENTION, TOWERS
from keepsight.weights.key_map import KeyMap

SIMTRACK = KeyMap(
    renames=(
        *TOWERS,
        *TORCH_ATTENTION,
        (r"^backbone\.", "backbone.visual."),
        (r"\.patches\.", ".conv1."),
        (r"\.class_token$", ".class_embedding"),
        (r"\.position$", ".positional_embedding"),
        ("norm_before", "ln_pre"),
        ("norm_after", "ln_post"),
        (r"\.blocks\.", ".transformer.resblocks."),
        (r"\.norm(\d)\.", r".ln_\1."),
        (r"mlp\.fc1", "mlp.c_fc"),
        (r"mlp\.fc2", "mlp.c_proj"),
        (r"^target_position\.fc1", "backbone.pos_fc.0"),
        (r"^target_position\.fc2", "backbone.pos_fc.2"),
        (r"^reduce\.", "bottleneck."),
    ),
    unused=(r"backbone\.visual\.proj$",),
)
