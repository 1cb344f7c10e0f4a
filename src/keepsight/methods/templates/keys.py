"""The rules that several trackers' key maps share: from our parameter names to their authors'."""

TOWERS = (
    (r"^head\.(\w+)\.output", r"box_head.conv5_\1"),
    (r"^head\.(\w+)\.unit(\d)", r"box_head.conv\2_\1"),
    (r"^head\.(\w+)\.(adjust\d)", r"box_head.\2_\1"),
    (r"^(box_head\.(?:conv|adjust).*)\.conv\.", r"\1.0."),
    (r"^(box_head\.(?:conv|adjust).*)\.norm\.", r"\1.1."),
    (r"_score\.", "_ctr."),
    (r"_top_left\.", "_tl."),
    (r"_bottom_right\.", "_br."),
)
RESNET = ((r"^backbone\.", "backbone.0.body."),)
# The authors' attention is nn.MultiheadAttention.
TORCH_ATTENTION = ((r"\.qkv\.", ".in_proj_"), (r"(attn\d?)\.proj\.", r"\1.out_proj."))
PATCHES = (r"\.patches\.", ".patch_embed.proj.")
# The encoder and decoder of DETR, which STARK and ToMP both have.
DETR = (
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
