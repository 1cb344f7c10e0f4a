"""SimTrack (Chen et al., ECCV 2022): CLIP's transformer over both images, with foveal patches of the template."""

import torch
from timm.layers import Mlp, QuickGELU
from torch import Tensor, nn

from keepsight.methods.simtrack.config import SimtrackConfig
from keepsight.methods.templates.model import TemplateModel
from keepsight.nn.heads.towers import CornerHead
from keepsight.nn.layers.tokens import as_map, as_tokens
from keepsight.nn.layers.vit_block import encode_alone, stack_blocks


class ClipVit(nn.Module):
    """CLIP's image encoder. Row 0 of `position` is the class token's, and the others are the search image's."""

    def __init__(self, config: SimtrackConfig) -> None:
        super().__init__()
        width = config.width
        self.patches = nn.Conv2d(3, width, config.patch, config.patch, bias=False)
        self.class_token = nn.Parameter(0.02 * torch.randn(width))
        self.position = nn.Parameter(0.02 * torch.randn(1 + config.search_cells**2, width))
        self.norm_before, self.norm_after = nn.LayerNorm(width), nn.LayerNorm(width)
        self.blocks = stack_blocks(
            width,
            config.heads,
            config.depth,
            config.drop_path,
            layer_scale=config.layer_scale,
            eps=1e-5,
            activation=QuickGELU,
        )

    def embed_search(self, image: Tensor) -> Tensor:
        return (
            torch.cat([self.class_token.expand(len(image), 1, -1), as_tokens(self.patches(image))], 1) + self.position
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm_after(encode_alone(self.blocks, self.norm_before(tokens))[0])


class SimtrackModel(TemplateModel):
    config: SimtrackConfig
    outputs = ("corner_logits",)

    def __init__(self, config: SimtrackConfig) -> None:
        super().__init__(config)
        self.backbone = ClipVit(config)
        self.target_position = Mlp(3, config.width // 2, config.width, act_layer=nn.ReLU)
        self.reduce = nn.Linear(config.width, config.head_width)
        self.head = CornerHead(config.head_width, config.head_width)

    def template(self, images: Tensor, coverage: Tensor) -> tuple[Tensor, ...]:
        """The embedded template and foveal tokens. `coverage` (batch, 1, n, n) is the target's share of each cell."""
        image, position = self.normalise(images[:, 0]), self.template_position(coverage[:, 0])
        patch, cells = self.config.patch, self.config.foveal_cells
        first = (self.config.template_cells - cells) // 2
        pixels = slice(first * patch + patch // 2, (first + cells) * patch + patch // 2)
        before, after = slice(first, first + cells), slice(first + 1, first + cells + 1)
        foveal_position = (position[:, before, before] + position[:, after, after]) / 2
        return (
            as_tokens(self.backbone.patches(image)) + position.flatten(1, 2),
            as_tokens(self.backbone.patches(image[..., pixels, pixels])) + foveal_position.flatten(1, 2),
        )

    def search(self, image: Tensor, template: Tensor, foveal: Tensor) -> tuple[Tensor, ...]:
        tokens = self.backbone(torch.cat([template, self.backbone.embed_search(self.normalise(image)), foveal], 1))
        return (self.head(as_map(self.reduce(tokens[:, template.shape[1] + 1 : -foveal.shape[1]]))),)

    def template_position(self, coverage: Tensor) -> Tensor:
        """The code (batch, n, n, width) of each template cell, from its place and the target's share of it."""
        cells = coverage.shape[1]
        centres = (torch.arange(cells, dtype=coverage.dtype, device=coverage.device) + 0.5) / cells
        facts = torch.stack([(1 + coverage) / 2, centres.expand_as(coverage), centres[:, None].expand_as(coverage)], -1)
        return 2 * self.target_position(facts).sigmoid() - 1
