"""A tiny SAM 2.1 with random weights, laid out as a hub model is."""

import json

import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import save_file

from keepsight.configs.sam2 import Sam2Config

WIDTHS = [8, 16, 32, 64]
PUBLISHED = {
    "vision_config": {
        "model_type": "sam2_vision_model",
        "backbone_channel_list": WIDTHS[::-1],
        "fpn_hidden_size": 128,
        "backbone_config": {
            "model_type": "sam2_hiera_det_model",
            "hidden_size": WIDTHS[0],
            "embed_dim_per_stage": WIDTHS,
            "blocks_per_stage": [1, 1, 2, 1],
            "global_attention_blocks": [3],
        },
    },
    "prompt_encoder_config": {"hidden_size": 128},
    "mask_decoder_config": {"hidden_size": 128, "mlp_dim": 32, "iou_head_hidden_dim": 16},
    "memory_attention_hidden_size": 128,
    "memory_attention_num_layers": 1,
    "memory_attention_feed_forward_hidden_size": 32,
    "memory_attention_rope_theta": 10000,
    "memory_encoder_hidden_size": 128,
    "mask_downsampler_embed_dim": 128,
    "memory_fuser_embed_dim": 128,
    "memory_fuser_intermediate_dim": 32,
    "memory_fuser_num_layers": 1,
}


def write_tiny_sam2(folder, presence=5.0):
    """`presence` is added to the logit that says whether an object is in view."""
    pytest.importorskip("transformers")
    from keepsight.nn.sam2 import Sam2Video

    torch.manual_seed(0)
    sam = Sam2Video(PUBLISHED, 64, 7).sam.requires_grad_(False)
    for parameter in sam.parameters():
        if parameter.ndim > 1:  # the package starts some at zero, and the rest too small to tell inputs apart
            parameter.normal_(std=parameter[0].numel() ** -0.5)
    sam.mask_decoder.pred_obj_score_head.proj_out.bias += presence
    (folder / "config.json").write_text(json.dumps(PUBLISHED))
    save_file({key: value.clone() for key, value in sam.state_dict().items()}, folder / "model.safetensors")
    return folder


def require_published_sam2():
    pytest.importorskip("transformers")
    if not all(try_to_load_from_cache(Sam2Config.model, file) for file in ("config.json", "model.safetensors")):
        pytest.skip(f"needs {Sam2Config.model} in the Hugging Face cache")
