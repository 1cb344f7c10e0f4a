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
