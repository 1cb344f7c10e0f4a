"""ODTrack (Zheng et al., AAAI 2024): OSTrack with several templates and a token that passes from frame to frame."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.nn.heads.towers import CentreHead
from keepsight.nn.layers.attention import hiding_bias, slot_bias
from keepsight.nn.layers.tokens import as_map, weighted_by_match
from keepsight.nn.layers.vit_block import encode_against, encode_alone
from keepsight.weights.backbones import backbone_tensors


class OdtrackModel(OstrackModel):
    config: OdtrackConfig
    outputs = (*CentreHead.OUTPUTS, "token")
    leading_tokens = 1
    varying_templates = True

    def __init__(self, config: OdtrackConfig) -> None:
        super().__init__(config)
        self.token = nn.Parameter(0.02 * torch.randn(1, 1, config.width))
        self.token_position = nn.Parameter(0.02 * torch.randn(1, 1, config.width))
        self.carry_gate = nn.Parameter(torch.full((config.width,), 0.01)) if config.gated_token else None

    def load_backbone(self, source: str) -> None:
        """The temporal token starts as the backbone's class token."""
        super().load_backbone(source)
        if self.frozen_backbone is None:
            start = backbone_tensors(source, {"class_token": self.token})["class_token"]
            self.load_state_dict({"token": start, "token_position": torch.zeros_like(start)}, strict=False)

    def search_extras(self) -> dict[str, Tensor]:
        return {"carried": torch.zeros(1, self.config.width)}

    def template(
        self, images: Tensor, coverage: Tensor | None = None, absent: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """The templates' embedding or, where they attend only to each other, their keys and values in every block."""
        memory = super().template(images, coverage)
        if self.config.attention == "concatenated":
            return memory
        return tuple(encode_alone(self.backbone.joint_blocks, memory[0], slot_bias(absent, memory[0].shape[1]))[1])

    def search(  # type: ignore[override]
        self,
        image: Tensor,
        carried: Tensor,
        *memory: Tensor,
        keep_ratio: float | None = None,
        absent: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """The centre head's maps and the next token. `carried` (batch, width) is the last frame's token, or zeros."""
        carried = carried if self.carry_gate is None else carried * self.carry_gate
        token, search = self.token + self.token_position + carried[:, None], self.embed_search(image)
        if self.config.attention == "concatenated":
            kept, search = self.encode(torch.cat([token, *memory], 1), search, keep_ratio, absent)
            token = kept[:, :1]
        else:
            token, search = self._encode_separated(token, search, memory, absent)
        return *self.head(as_map(weighted_by_match(search, token))), token[:, 0]

    def _encode_separated(
        self, token: Tensor, search: Tensor, cache: Sequence[Tensor], absent: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The token attends to everything; the search tokens to everything but the token."""
        tokens = torch.cat([token, search], 1)
        cached, count = cache[0].shape[2], tokens.shape[1]
        queries, keys = (torch.arange(length, device=tokens.device) for length in (count, cached + count))
        bias = hiding_bias(((queries[:, None] > 0) & (keys == cached)).to(tokens.dtype))
        if (unused := slot_bias(absent, cached, after=count)) is not None:
            bias = bias + unused
        tokens = self.norm(encode_against(self.backbone.joint_blocks, tokens, cache, bias))
        return tokens[:, :1], tokens[:, 1:]
