"""Pretrained backbones, against the networks of `transformers` that their files were written for."""

import pytest
import torch
import transformers
from safetensors.torch import save_file

from keepsight.errors import InputError
from keepsight.nn.backbones.dinov2 import Dinov2
from keepsight.nn.layers.vit_block import encode_alone
from keepsight.weights.backbones import backbone_tensors
from tests.support.tiny_transformers import tiny_model

SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3, "image_size": 64, "patch_size": 16}
IMAGE = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def published(tmp_path):
    """Writes a model as the hub holds it, and gives the file."""

    def write(model):
        torch.manual_seed(0)
        for parameter in model.eval().requires_grad_(False).parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
        model.save_pretrained(tmp_path)
        return str(tmp_path / "model.safetensors")

    return write


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_dinov2(published):
    theirs, ours = transformers.Dinov2Model(transformers.Dinov2Config(**SIZES)), Dinov2(16, 16, 2, 3, 2, 4)
    ours.load_state_dict(backbone_tensors(published(theirs), ours.state_dict()))
    tokens = ours.alone(IMAGE, ours.search_position, 3)
    assert_same(theirs.layernorm(tokens), theirs(IMAGE).last_hidden_state)


def test_mae(published):
    config = transformers.ViTMAEConfig(**SIZES, intermediate_size=64, layer_norm_eps=1e-6, decoder_num_hidden_layers=1)
    theirs, model = transformers.ViTMAEForPreTraining(config), tiny_model("odtrack-b")
    model.load_backbone(published(theirs))
    embeddings = theirs.vit.embeddings
    first = embeddings.cls_token + embeddings.position_embeddings[:, :1]
    tokens, _ = encode_alone(model.backbone.blocks, torch.cat([first, model.backbone.embed_search(IMAGE)], 1))
    embeddings.config.mask_ratio = 0.0
    assert_same(model.norm(tokens), theirs.vit(IMAGE, noise=torch.arange(16.0)[None]).last_hidden_state)
    assert_same(model.token + model.token_position, first)


def test_clip(published):
    text = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "intermediate_size": 8}
    config = transformers.CLIPConfig(text_config=text, vision_config=SIZES | {"intermediate_size": 64})
    theirs, model = transformers.CLIPModel(config), tiny_model("simtrack-b16")
    model.load_backbone(published(theirs))
    assert_same(model.backbone(model.backbone.embed_search(IMAGE))[:, 0], theirs.vision_model(IMAGE).pooler_output)


def test_cvt(published):
    sizes = {"embed_dim": [8, 8, 16], "num_heads": [1, 1, 2], "depth": [1, 2, 3], "cls_token": [False] * 3}
    theirs, model = (
        transformers.CvtForImageClassification(transformers.CvtConfig(**sizes)),
        tiny_model("mixcvt-21", stage_depths=(1, 2, 3)),
    )
    model.load_backbone(published(theirs))
    tokens = IMAGE[:, None].movedim(2, -1)
    for stage in model.backbone:
        for block in stage.blocks:
            block.mlp.act = torch.nn.GELU()  # CvT's own code and MixFormer's use the quick form
        tokens, _ = encode_alone(stage.blocks, stage.embed(tokens))
    assert_same(tokens[:, 0].movedim(-1, 1), theirs.cvt(IMAGE).last_hidden_state)


def test_another_network_is_refused(tmp_path):
    save_file(Dinov2(16, 16, 2, 3, 2, 4).state_dict(), tmp_path / "other.safetensors")
    with pytest.raises(InputError, match="not the backbone that this model needs"):
        tiny_model("stark-s50").load_backbone(str(tmp_path / "other.safetensors"))
