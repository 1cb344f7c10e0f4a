"""Our own network: a compact one-stream transformer after ODTrack, on DINOv2.

Each template attends only to itself, so it is encoded once and kept as keys and values. The search image and the
temporal token attend to those and to each other.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.head import EdgeHead
from keepsight.nn.backbones.dinov2 import Dinov2
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.layers.vit_block import KeysValues
from keepsight.nn.model import Graph, Model

EVIDENCE_GAIN = 4.0  # brings cosines and mask shares to the scale of the other features
MASK_PRIOR_LOGIT = -2.5


class KeepsightModel(Model):
    def __init__(self, config: KeepsightConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.normalise = NormalisePixels()
        self.backbone = Dinov2(
            config.patch, width, config.heads, config.depth, config.template_cells, config.search_cells
        )
        self.target_mark = nn.Parameter(0.02 * torch.randn(width))
        self.background_mark = nn.Parameter(torch.zeros(width))
        self.recent_mark = nn.Parameter(torch.zeros(width))
        self.search_mark = nn.Parameter(torch.zeros(width))
        self.carry_gate = nn.Parameter(torch.full((width,), 0.01))
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.presence = nn.Linear(width, 1)
        self.mask = nn.Linear(width, config.mask_parts**2)
        self.head = EdgeHead(width + 5 + config.mask_parts**2, config.head_width)
        nn.init.zeros_(self.presence.weight)

    def graphs(self) -> dict[str, Graph]:
        config = self.config
        cells, templates = config.template_cells**2, 1 + config.recent_templates
        cache = [f"{part}{block}" for block in range(config.solo_depth, config.depth) for part in KeysValues._fields]
        cache_shape = (1, config.heads, templates * (cells + 1), config.width // config.heads)
        template = {
            "image": torch.zeros(1, config.template_size, config.template_size, 3, dtype=torch.uint8),
            "coverage": torch.zeros(1, cells),
            "recent": torch.zeros(1, 1),
        }
        search = {
            "image": torch.zeros(1, config.search_size, config.search_size, 3, dtype=torch.uint8),
            "carried": torch.zeros(1, config.width),
            "coverage": torch.zeros(1, templates * cells),
            "features": torch.zeros(1, templates * cells, config.width),
            **{name: torch.zeros(cache_shape) for name in cache},
        }
        return {
            "template": Graph(template, ("features", *cache)),
            "search": Graph(search, ("logits", "edges", "token", "mask")),
        }

    def template(self, image: Tensor, coverage: Tensor, recent: Tensor) -> tuple[Tensor, ...]:
        """Encode one template.

        Args:
            image: (batch, size, size, 3) bytes.
            coverage: (batch, cells), the target's share of each cell.
            recent: (batch, 1), 0 for the user's box and 1 for one that the tracker found.

        Returns:
            Its memory: unit features (batch, cells, width), then the keys and the values of each joint block.
        """
        tokens = self._alone(image, self.backbone.template_position)
        share = functional.pad(coverage, (1, 0))[..., None]
        tokens = tokens + share * self.target_mark + (1 - share) * self.background_mark
        tokens = tokens + recent[..., None] * self.recent_mark
        cache: list[Tensor] = []
        for block in self.backbone.blocks[self.config.solo_depth :]:
            tokens, own = block(tokens)
            cache += own
        return functional.normalize(self.norm(tokens[:, 1:]), dim=-1), *cache

    def search(
        self, image: Tensor, carried: Tensor, coverage: Tensor, *memory: Tensor, origin: tuple[int, int] = (0, 0)
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Look for the target.

        Args:
            image: (batch, size, size, 3) bytes.
            carried: (batch, width), the temporal token of an earlier frame, or zeros.
            coverage: (batch, templates * cells), the first template first.
            memory: the results of `template`, joined along their token axis (the last but one).
            origin: row and column of the first cell, where training shows only a part of the search window.

        Returns:
            Logits (batch, n, n), edge distances in cells (batch, n, n, 4), the next temporal token,
            and the logits of a coarse mask (batch, n * parts, n * parts).
        """
        return self.decode(self.encode(image, carried, memory, origin), coverage, memory[0])

    def encode(self, image: Tensor, carried: Tensor, memory: Sequence[Tensor], origin: tuple[int, int]) -> Tensor:
        """The first half of `search`: the temporal token, then the cells' tokens, (batch, 1 + n * n, width)."""
        cells = image.shape[1] // self.config.patch
        row, column = origin
        position = self.backbone.search_position[row : row + cells, column : column + cells]
        tokens = self._alone(image, position) + self.search_mark
        tokens = torch.cat([tokens[:, :1] + (carried * self.carry_gate)[:, None], tokens[:, 1:]], 1)
        cache = memory[1:]
        for index, block in enumerate(self.backbone.blocks[self.config.solo_depth :]):
            tokens, _ = block(tokens, KeysValues(*cache[2 * index : 2 * index + 2]))
        return self.norm(tokens)

    def decode(
        self, tokens: Tensor, coverage: Tensor, template_features: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The second half."""
        token, features = tokens[:, 0], tokens[:, 1:]
        matches = self._matches(features, token, template_features, coverage)
        mask = self.mask(features) + MASK_PRIOR_LOGIT
        grid = (math.isqrt(features.shape[1]),) * 2
        logits, edges = self.head(
            torch.cat([features, matches, EVIDENCE_GAIN * mask.sigmoid()], -1).mT.unflatten(2, grid)
        )
        mask = functional.pixel_shuffle(mask.mT.unflatten(2, grid), self.config.mask_parts)[:, 0]
        return logits + self.presence(token)[..., None], edges, token, mask

    def _alone(self, image: Tensor, position: Tensor) -> Tensor:
        return self.backbone.alone(self.normalise(image), position, self.config.solo_depth)

    def _matches(self, features: Tensor, token: Tensor, template_features: Tensor, coverage: Tensor) -> Tensor:
        """Five likenesses a cell: to the token, and to the target and background of the first and recent templates."""
        unit = functional.normalize(features, dim=-1)
        cosines = unit @ template_features.transpose(1, 2)
        first = self.config.template_cells**2
        matches = [unit @ functional.normalize(token, dim=-1)[..., None]]
        for penalty in (1 - coverage[:, None], coverage[:, None]):
            penalised = cosines - penalty
            matches += [penalised[..., :first].amax(-1, keepdim=True), penalised[..., first:].amax(-1, keepdim=True)]
        return EVIDENCE_GAIN * (torch.cat(matches, -1) - 0.5)
