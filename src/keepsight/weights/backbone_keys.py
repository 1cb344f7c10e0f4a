"""Our backbones' parameter names in the pretrained models of the Hugging Face hub, and in our own tracker.

A "*" stands for the three matrices that our attention layers keep as one.
"""

from keepsight.weights.key_map import KeyMap

_ENCODER_LAYER = (
    (r"attn\.qkv", "attention.attention.*"),
    (r"attn\.proj", "attention.output.dense"),
)
_BERT_NAMES = (
    ("norm1", "layernorm_before"),
    ("norm2", "layernorm_after"),
    (r"mlp\.fc1", "intermediate.dense"),
    (r"mlp\.fc2", "output.dense"),
)
_EMBEDDINGS = (
    ("^patches", "embeddings.patch_embeddings.projection"),
    (r"^\w+_position$", "embeddings.position_embeddings"),
    ("^class_token$", "embeddings.cls_token"),
    ("^blocks", "encoder.layer"),
)

SAME_NAMES = KeyMap()  # as for the ResNets of timm and torchvision
DINOV2 = KeyMap((*_EMBEDDINGS, *_ENCODER_LAYER, (r"scale(\d)\.gamma", r"layer_scale\1.lambda1")))
MAE = KeyMap((*_EMBEDDINGS, *_ENCODER_LAYER, *_BERT_NAMES, (r"^norm\.", "layernorm."), ("^", "vit.")))
CLIP = KeyMap(
    (
        ("^patches", "embeddings.patch_embedding"),
        ("^class_token$", "embeddings.class_embedding"),
        ("^position$", "embeddings.position_embedding.weight"),
        ("^norm_before", "pre_layrnorm"),
        ("^norm_after", "post_layernorm"),
        ("^blocks", "encoder.layers"),
        (r"\.norm(\d)", r".layer_norm\1"),
        (r"attn\.proj", "self_attn.out_proj"),
        (r"attn\.qkv", "self_attn.*_proj"),
        ("^", "vision_model."),
    )
)
CVT = KeyMap(
    (
        (r"^(\d)\.patches", r"\1.embedding.convolution_embeddings.projection"),
        (r"^(\d)\.norm", r"\1.embedding.convolution_embeddings.normalization"),
        (r"attn\.(\w+)\.local", r"attention.attention.convolution_projection_\1.convolution_projection"),
        (r"\.conv\.", ".convolution."),
        (r"\.bn\.", ".normalization."),
        (r"attn\.(\w+)\.linear", r"attention.attention.projection_\1"),
        *_ENCODER_LAYER,
        *_BERT_NAMES,
        (r"\.blocks\.", ".layers."),
        ("^", "cvt.encoder.stages."),
    )
)
TIMM_VIT = KeyMap((("^patches", "patch_embed.proj"), (r"^\w+_position$", "pos_embed"), ("^class_token$", "cls_token")))
KEEPSIGHT = KeyMap((("^", "backbone."),))
LAYOUTS = (SAME_NAMES, KEEPSIGHT, DINOV2, TIMM_VIT, MAE, CLIP, CVT)
