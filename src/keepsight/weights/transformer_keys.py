"""The key maps of the transformer trackers: from our parameter names to their authors'."""

from keepsight.weights.key_map import KeyMap

_TOWERS = (
    (r"^head\.(\w+)\.output", r"box_head.conv5_\1"),
    (r"^head\.(\w+)\.unit(\d)", r"box_head.conv\2_\1"),
    (r"^head\.(\w+)\.(adjust\d)", r"box_head.\2_\1"),
    (r"^(box_head\.(?:conv|adjust).*)\.conv\.", r"\1.0."),
    (r"^(box_head\.(?:conv|adjust).*)\.norm\.", r"\1.1."),
    (r"_score\.", "_ctr."),
    (r"_top_left\.", "_tl."),
    (r"_bottom_right\.", "_br."),
)
_RESNET = ((r"^backbone\.", "backbone.0.body."),)
# The authors' attention is nn.MultiheadAttention.
_TORCH_ATTENTION = ((r"\.qkv\.", ".in_proj_"), (r"(attn\d?)\.proj\.", r"\1.out_proj."))
_PATCHES = (r"\.patches\.", ".patch_embed.proj.")

OSTRACK = KeyMap(
    renames=(
        *_TOWERS,
        _PATCHES,
        ("template_position", "pos_embed_z"),
        ("search_position", "pos_embed_x"),
        (r"^norm\.", "backbone.norm."),
        ("^token$", "backbone.cls_token"),
        ("^token_position$", "backbone.cls_pos_embed"),
    ),
    unused=(r"backbone\.(cls_token|pos_embed)$",),
    optional=(r"dpe\.",),  # the plug-in starts as the identity
)

STARK = KeyMap(
    renames=(
        *_TOWERS,
        *_RESNET,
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
        *_TORCH_ATTENTION,
    )
)

TRANST = KeyMap(
    renames=(
        *_RESNET,
        (r"^reduce\.", "input_proj."),
        (r"^class_head\.", "class_embed."),
        (r"^box_head\.", "bbox_embed."),
        (r"^template_stream\.", "stream1."),
        (r"^search_stream\.", "stream2."),
        (r"^stream(\d)\.within\.(\d+)\.attention\.norm", r"encoder.layers.\2.norm\g<1>1"),
        (r"^stream(\d)\.within\.(\d+)\.attention", r"encoder.layers.\2.self_attn\1"),
        (r"^stream(\d)\.across\.(\d+)\.attention\.norm", r"encoder.layers.\2.norm\g<1>2"),
        (r"^stream(\d)\.across\.(\d+)\.attention", r"encoder.layers.\2.multihead_attn\1"),
        (r"^stream(\d)\.across\.(\d+)\.feed_forward\.norm", r"encoder.layers.\2.norm\g<1>3"),
        (r"^stream(\d)\.across\.(\d+)\.feed_forward\.mlp\.fc", r"encoder.layers.\2.linear\1"),
        (r"^decoder\.attention\.norm", "decoder.layers.0.norm1"),
        (r"^decoder\.attention", "decoder.layers.0.multihead_attn"),
        (r"^decoder\.feed_forward\.norm", "decoder.layers.0.norm2"),
        (r"^decoder\.feed_forward\.mlp\.fc", "decoder.layers.0.linear"),
        (r"^decoder_norm\.", "decoder.norm."),
        (r"^(encoder|decoder)\.", r"featurefusion_network.\1."),
        *_TORCH_ATTENTION,
    ),
    # The authors load loosely, so their file may hold more. Only extra layers of a part in use would be a wrong file.
    unused=(r"(?!featurefusion_network\.|class_embed\.|bbox_embed\.|backbone\.0\.body\.layer[123]\.)",),
)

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
        *_TOWERS,
        *_SCORE_BRANCH,
        _PATCHES,
        ("template_position", "pos_embed_t"),
        ("search_position", "pos_embed_s"),
    ),
    unused=_IMAGENET_LEFTOVERS,
)

MIXCVT = KeyMap(
    renames=(
        *_TOWERS,
        *_SCORE_BRANCH,
        _PATCHES,
        (r"^backbone\.(\d)\.norm", r"backbone.\1.patch_embed.norm"),
        (r"^backbone\.", "backbone.stage"),
        (r"attn\.([qkv])\w+\.local", r"attn.conv_proj_\1"),
        (r"attn\.([qkv])\w+\.linear", r"attn.proj_\1"),
    ),
    unused=_IMAGENET_LEFTOVERS,
)

SIMTRACK = KeyMap(
    renames=(
        *_TOWERS,
        *_TORCH_ATTENTION,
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
