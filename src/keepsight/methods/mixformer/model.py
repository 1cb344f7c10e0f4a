"""MixFormer (Cui et al., CVPR 2022), online: templates attend only to each other, so their keys and values are kept."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor, nn

from keepsight.methods.mixformer.config import MixcvtConfig, MixformerConfig, MixvitConfig
from keepsight.methods.mixformer.score_head import ScoreHead
from keepsight.methods.templates.model import TemplateModel
from keepsight.methods.templates.vit import Vit
from keepsight.nn.backbones.cvt import CvtStage, key_count
from keepsight.nn.heads.towers import CornerHead, PyramidTower, expected_corners
from keepsight.nn.layers.attention import slot_bias
from keepsight.nn.layers.tokens import as_map
from keepsight.nn.layers.vit_block import encode_against, encode_alone, encode_together


class MixformerModel(TemplateModel):
    """The part that both backbones share. Their `encode` methods take normalised images and give tokens."""

    config: MixformerConfig
    outputs = ("corner_logits", "score_logit")
    varying_templates = True

    def __init__(self, config: MixformerConfig, head: CornerHead, score_head: ScoreHead) -> None:
        super().__init__(config)
        self.head, self.score_head = head, score_head

    def encode_templates(self, images: Tensor, absent: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        raise NotImplementedError

    def encode_search(self, image: Tensor, cache: Sequence[Tensor], absent: Tensor | None) -> Tensor:
        raise NotImplementedError

    def encode_both(self, images: Tensor, image: Tensor, absent: Tensor | None) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def template(self, images: Tensor, absent: Tensor | None = None) -> tuple[Tensor, ...]:
        """The first template's final tokens, then all templates' keys and values in every block.

        With symmetric attention all that depends on the search image, so the memory is just the normalised images.
        """
        if self.config.symmetric:
            return (self.normalise_templates(images),)
        tokens, cache = self.encode_templates(self.normalise_templates(images), absent)
        return tokens[:, : self.config.template_cells**2], *cache

    def search(
        self, image: Tensor, *memory: Tensor, corners: Tensor | None = None, absent: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """The corners' logits, and the score's logit for that box or, in training, for the given `corners`."""
        if self.config.symmetric:
            templates, search = self.encode_both(memory[0], self.normalise(image), absent)
            first_template = templates[:, : self.config.template_cells**2]
        else:
            first_template, search = memory[0], self.encode_search(self.normalise(image), memory[1:], absent)
        features = as_map(search)
        logits = self.head(features)
        return logits, self.score_head(
            features, expected_corners(logits) if corners is None else corners, first_template
        )


class MixvitModel(MixformerModel):
    def __init__(self, config: MixvitConfig) -> None:
        head = CornerHead(config.width, config.head_width, PyramidTower)
        super().__init__(config, head, ScoreHead(config.width, config.heads))
        self.backbone = Vit(config)

    def encode_templates(self, images: Tensor, absent: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        tokens = self.backbone.embed_templates(images)
        return encode_alone(self.backbone.blocks, tokens, slot_bias(absent, tokens.shape[1]))

    def encode_search(self, image: Tensor, cache: Sequence[Tensor], absent: Tensor | None) -> Tensor:
        tokens = self.backbone.embed_search(image)
        bias = slot_bias(absent, cache[0].shape[2], after=tokens.shape[1])
        return encode_against(self.backbone.blocks, tokens, cache, bias)

    def encode_both(self, images: Tensor, image: Tensor, absent: Tensor | None) -> tuple[Tensor, Tensor]:
        vit = self.backbone
        return encode_together(vit.blocks, vit.embed_templates(images), vit.embed_search(image), absent)


class MixcvtModel(MixformerModel):
    def __init__(self, config: MixcvtConfig) -> None:
        widths, heads = config.stage_widths, config.stage_heads
        super().__init__(config, CornerHead(widths[-1], config.head_width), ScoreHead(widths[-1], heads[-1]))
        layouts = zip(
            (3, *widths[:-1]), widths, heads, config.stage_depths, (4, 2, 2), (0, 0, config.drop_path), strict=True
        )
        self.backbone: Iterable[Any] = nn.ModuleList(CvtStage(*layout) for layout in layouts)

    def encode_templates(self, images: Tensor, absent: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        tokens, cache = images.movedim(2, -1), []
        for stage in self.backbone:
            tokens = stage.embed(tokens)
            tokens, own = encode_alone(stage.blocks, tokens, slot_bias(absent, key_count(tokens)))
            cache += own
        return tokens.flatten(1, 3), cache

    def encode_search(self, image: Tensor, cache: Sequence[Tensor], absent: Tensor | None) -> Tensor:
        tokens = image[:, None].movedim(2, -1)
        for stage in self.backbone:
            count, tokens = 2 * len(stage.blocks), stage.embed(tokens)
            bias = slot_bias(absent, cache[0].shape[2], after=key_count(tokens))
            tokens, cache = encode_against(stage.blocks, tokens, cache[:count], bias), cache[count:]
        return tokens.flatten(1, 3)

    def encode_both(self, images: Tensor, image: Tensor, absent: Tensor | None) -> tuple[Tensor, Tensor]:
        templates, search = images.movedim(2, -1), image[:, None].movedim(2, -1)
        for stage in self.backbone:
            templates, search = encode_together(stage.blocks, stage.embed(templates), stage.embed(search), absent)
        return templates.flatten(1, 3), search.flatten(1, 3)
