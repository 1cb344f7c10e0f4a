"""Settings that the published template trackers share."""

from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.errors import InputError


@dataclass(frozen=True)
class TemplateConfig:
    """Sizes are in pixels of the network's input; a factor is about a window's side over the target's."""

    template_size: int = 128
    template_factor: float = tracking_setting(2.0)
    search_size: int = 256
    search_factor: float = tracking_setting(4.0)
    visible_score: float = tracking_setting(0.5)  # a lower score is reported as not visible; the box is unaffected
    frozen_backbone: str | None = None  # "keepsight-s", a hub name or a file, which fills what the weights leave out
    marked = False  # the network takes the target's share of each template cell; some trackers make it a setting

    def __post_init__(self) -> None:
        require_range(self, 1, 20, "template_factor", "search_factor")
        require_range(self, 0, 1, "visible_score")
        require_range(self, self.stride, 2048, "template_size", "search_size")
        if self.template_size % self.stride or self.search_size % self.stride:
            raise InputError(f"template_size and search_size must be multiples of {self.stride}")

    @property
    def stride(self) -> int:
        """The side of a feature cell, in pixels of the network's input."""
        return 16

    @property
    def template_cells(self) -> int:
        return self.template_size // self.stride

    @property
    def template_centre(self) -> int:
        """The index of the template's central token: of the four nearest, the top left one."""
        return (self.template_cells - 1) // 2 * (self.template_cells + 1)

    @property
    def search_cells(self) -> int:
        return self.search_size // self.stride

    @property
    def template_count(self) -> int:
        """How many templates are in use once a video is under way."""
        return 1


@dataclass(frozen=True)
class VitConfig(TemplateConfig):
    """A tracker on a plain vision transformer. The defaults are ViT-B/16."""

    patch: int = 16
    width: int = 768
    heads: int = 12
    depth: int = 12
    layer_scale: bool = False  # for backbones that were pretrained with it, such as DINOv2
    drop_path: float = 0.1  # in training, of the last block
    head_width: int = 256
    adapted_blocks: int = 0  # the last blocks of a frozen backbone get low-rank updates
    rank: int = 48  # of those updates
    solo_depth = 0  # the first blocks see each image alone; some trackers make it a setting

    @property
    def stride(self) -> int:
        return self.patch


@dataclass(frozen=True)
class TwoStreamConfig(TemplateConfig):
    """A tracker with a backbone for each image, and attention layers that fuse the two."""

    resnet_depth: int = 50
    dinov2_depth: int = 0  # if not 0, this many blocks of DINOv2-small take the ResNet's place
    width: int = 256
    heads: int = 8
    feed_forward: int = 2048
    dropout: float = 0.1  # in training
    fusing_blocks: int = 0  # the last blocks of DINOv2 are the first layers of the fusion, and templates are marked
    rank: int = 64  # of the low-rank updates of those

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0, self.dinov2_depth, "fusing_blocks")

    @property
    def solo_depth(self) -> int:
        return self.dinov2_depth - self.fusing_blocks

    @property
    def marked(self) -> bool:  # type: ignore[override]
        return self.fusing_blocks > 0

    @property
    def stride(self) -> int:
        return 14 if self.dinov2_depth else 16
