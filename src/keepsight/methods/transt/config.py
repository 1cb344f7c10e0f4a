"""Settings of TransT, and of TransT-DPE, which is TransT with switches turned on."""

from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.templates.config import TwoStreamConfig


@dataclass(frozen=True)
class TranstConfig(TwoStreamConfig):
    dilated: bool = True  # the ResNet's features are at stride 8, not 16
    fusion_layers: int = 4
    area_crops: bool = tracking_setting(False)  # size the crops as OSTrack does, and not by a margin
    window_share: float = tracking_setting(0.49)
    cell_anchors: bool = False  # a cell gives its box's centre relative to itself, which a narrow model learns sooner
    dpe: bool = False  # dynamic position encoding, which replaces the sine code after the first layer
    sfe: bool = False  # self-attention normalises its branch, not the sum
    cff: bool = False  # so do cross-attention, the feed-forward layers and the decoder
    mdae: bool = False  # channel and spatial attention on each stream, before the decoder
    decoder_sda: bool = False  # the decoder ends in spatial attention
    decoder_cda: bool = False  # the decoder ends in channel attention

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0, 1, "window_share")

    @property
    def stride(self) -> int:
        return 8 if self.dilated and not self.dinov2_depth else super().stride
