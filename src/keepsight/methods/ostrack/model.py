"""OSTrack (Ye et al., ECCV 2022): one transformer over template and search tokens, with candidate elimination."""

import torch
from torch import Tensor, nn

from keepsight.methods.ostrack.config import OstrackConfig
from keepsight.methods.templates.model import TemplateModel, start_xavier
from keepsight.methods.templates.vit import Vit
from keepsight.nn.heads.towers import CentreHead
from keepsight.nn.layers.attention import slot_bias
from keepsight.nn.layers.dpe import DynamicPosition
from keepsight.nn.layers.elimination import Eliminate, restore_cells, take_cells
from keepsight.nn.layers.low_rank import is_base_matrix
from keepsight.nn.layers.marks import Marks
from keepsight.nn.layers.tokens import as_map
from keepsight.nn.layers.vit_block import VitBlock
from keepsight.weights.backbones import backbone_tensors


class PositionPlugIn(nn.Module):
    """Dynamic position encoding on each template and on the search tokens apart, with eliminated cells as zeros."""

    def __init__(self, config: OstrackConfig) -> None:
        super().__init__()
        self.template_cells, self.search_cells = config.template_cells**2, config.search_cells**2
        self.template = DynamicPosition(config.width, self.template_cells, neutral=True)
        self.search = DynamicPosition(config.width, self.search_cells, neutral=True)

    def forward(self, templates: Tensor, search: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        each = templates.reshape(-1, self.template_cells, templates.shape[2])
        whole = restore_cells(search, cells, self.search_cells)
        return self.template(each).reshape(templates.shape), take_cells(self.search(whole), cells)


class OstrackModel(TemplateModel):
    config: OstrackConfig
    outputs: tuple[str, ...] = CentreHead.OUTPUTS
    leading_tokens = 0  # before the templates

    def __init__(self, config: OstrackConfig) -> None:
        super().__init__(config)
        self.backbone = Vit(config)
        self.marks = Marks(config.width) if config.marked else None
        self.dpe = nn.ModuleList(PositionPlugIn(config) for _ in self.backbone.joint_blocks if config.dpe)
        self.eliminate = Eliminate()
        self.norm = nn.LayerNorm(config.width, eps=1e-6)
        self.head = CentreHead(config.width, config.head_width)
        start_xavier(self.head)

    def load_backbone(self, source: str) -> None:
        super().load_backbone(source)
        if self.frozen_backbone is None:  # a backbone that is cut short has no use for its last norm
            last = backbone_tensors(source, self.norm.state_dict(prefix="norm."))
            self.load_state_dict(last, strict=False)

    def downloaded_keys(self) -> list[str]:
        return list(filter(is_base_matrix, super().downloaded_keys()))

    def template(self, images: Tensor, coverage: Tensor | None = None) -> tuple[Tensor, ...]:
        """Templates attend to the search image, so only their embedding can be kept."""
        tokens = self.backbone.embed_templates(self.normalise_templates(images))
        return (tokens if self.marks is None else tokens + self.marks(coverage),)

    def embed_search(self, image: Tensor) -> Tensor:
        tokens = self.backbone.embed_search(self.normalise(image))
        return tokens if self.marks is None else tokens + self.marks.search

    def search(self, image: Tensor, *memory: Tensor, keep_ratio: float | None = None) -> tuple[Tensor, ...]:
        """The centre head's maps. `keep_ratio` overrides the config's, for the schedule of training."""
        _, features = self.encode(memory[0], self.embed_search(image), keep_ratio)
        return self.head(as_map(features))

    def encode(
        self, kept: Tensor, search: Tensor, keep_ratio: float | None = None, absent: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The final form of the tokens that always stay and of the search tokens, whose eliminated cells are zero."""
        keep_ratio = self.config.keep_ratio if keep_ratio is None else keep_ratio
        first, start, total = self.leading_tokens, kept.shape[1], search.shape[1]
        cells = torch.arange(total, device=search.device).expand(len(search), -1)
        tokens = torch.cat([kept, search], 1)
        for index, block in enumerate(self.backbone.joint_blocks):
            assert isinstance(block, VitBlock)
            bias = slot_bias(absent, start - first, first, tokens.shape[1] - start)
            attended, own = block.attend(tokens, None, bias)
            if self.config.dpe:
                parts = self.dpe[index](attended[:, first:start], attended[:, start:], cells)
                attended = torch.cat([attended[:, :first], *parts], 1)
            if self.config.solo_depth + index in self.config.eliminate_in and keep_ratio < 1:
                ranks = block.attention_from(self._centre_tokens(tokens[:, :start]), own.keys, bias)[..., start:]
                ranks = (ranks if absent is None else ranks * (1 - absent[..., None])).mean(1)
                survivors, cells = self.eliminate(attended[:, start:], cells, ranks, keep_ratio)
                attended = torch.cat([attended[:, :start], survivors], 1)
            tokens = block.feed_forward(attended)
        tokens = self.norm(tokens)
        return tokens[:, :start], restore_cells(tokens[:, start:], cells, total)

    def _centre_tokens(self, kept: Tensor) -> Tensor:
        return kept[:, self.leading_tokens + self.config.template_centre :: self.config.template_cells**2]
