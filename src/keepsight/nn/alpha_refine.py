"""Alpha-Refine (CVPR 2021) as in its VOT2020 entry: from a crop around a box to the target's mask."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet50

from keepsight.nn.layers.attention import Attend
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.layers.roi_pooling import precise_roi_pool, xywh_to_xyxy
from keepsight.nn.layers.tokens import as_map, as_tokens
from keepsight.nn.model import Model
from keepsight.weights.key_map import KeyMap

BINS = 12  # along each side of the reference's box
MATCHES = BINS**2  # channels of the correlation, one for each bin
WIDTH = 64  # of the decoder

_STAGE_PARTS = {
    "reduce": "TSE.layer{}.reduce",
    "transform": "TSE.layer{}.transform",
    "gate": "CAB.layer{}.convreluconv",
    "before": "RRB1.layer{}",
    "after": "RRB2.layer{}",
}
KEYS = KeyMap(
    renames=(
        (r"^backbone\.", "feature_extractor."),
        (r"^gate\.0\.", "neck.channel_attention.fc1."),
        (r"^gate\.2\.", "neck.channel_attention.fc2."),
        *(
            (rf"^attention\.{ours}\.", f"neck.spatial_attention.{theirs}.")
            for ours, theirs in {"query": "theta", "key": "phi", "value": "g", "output": "W"}.items()
        ),
        *(
            (rf"^stages\.{stage}\.{ours}\.", f"refiner.{theirs.format(5 - stage)}.")
            for stage in range(4)
            for ours, theirs in _STAGE_PARTS.items()
        ),
        (r"\.entry\.", ".conv1x1."),
        (r"\.branch\.", ".bblock."),
        (r"^narrow\.", "refiner.project.conv1."),
        (r"^output\.", "refiner.project.conv2."),
    ),
    unused=(r"feature_extractor\.fc\.",),
)


class AlphaRefine(Model):
    """Crops are bytes (batch, size, size, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.normalise = NormalisePixels()
        self.backbone = resnet50(num_classes=1)
        del self.backbone.fc
        self.gate = _gate(MATCHES, MATCHES // 4, MATCHES)
        self.attention = _SpatialAttention(MATCHES)
        self.stages = nn.ModuleList(_Stage(channels) for channels in (2048, 1024, 512, 256))
        self.narrow, self.output = _conv(WIDTH, WIDTH // 2, 3), _conv(WIDTH // 2, 1, 3)

    def describe(self, crop: Tensor, box: Tensor) -> tuple[Tensor]:
        """The kernel (batch, bins, channels) of the target in `box` (batch, 4): x, y, w, h in the crop's pixels."""
        return (as_tokens(precise_roi_pool(self._levels(crop, 3)[2], xywh_to_xyxy(box[:, None]), BINS, 1 / 16)[:, 0]),)

    def segment(self, crop: Tensor, kernel: Tensor) -> tuple[Tensor]:
        """The mask's logits (batch, size, size)."""
        levels = self._levels(crop, 4)
        matches = as_map(as_tokens(levels[2]) @ kernel.mT)
        fused, decoded = self.attention(matches * self.gate(_mean(matches))), None
        for stage, level in zip(self.stages, reversed(levels), strict=True):
            decoded = stage(level, fused, decoded)
        assert decoded is not None
        return (self.output(_doubled(self.narrow(_doubled(decoded)).relu()))[:, 0],)

    def _levels(self, crop: Tensor, count: int) -> list[Tensor]:
        resnet = self.backbone
        levels = [resnet.maxpool(resnet.bn1(resnet.conv1(self.normalise(crop))).relu())]
        for layer in (resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4)[:count]:
            levels.append(layer(levels[-1]))
        return levels[1:]


class _SpatialAttention(nn.Module):
    """One head, unscaled, whose keys and values have half the resolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = _conv(width, width // 2)
        self.key, self.value = (nn.Sequential(_conv(width, width // 2), nn.MaxPool2d(2)) for _ in range(2))
        self.attend = Attend(scale=1.0)
        self.output = nn.Sequential(_conv(width // 2, width), nn.BatchNorm2d(width))

    def forward(self, maps: Tensor) -> Tensor:
        parts = (as_tokens(part(maps))[:, None] for part in (self.query, self.key, self.value))
        return maps + self.output(as_map(self.attend(*parts)))


class _Stage(nn.Module):
    """Joins one level of the backbone, the fused correlation and the deeper stage's output."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        joined = WIDTH + MATCHES
        self.reduce = nn.Sequential(_conv(channels, WIDTH), nn.ReLU(), _conv(WIDTH, WIDTH))
        self.transform = nn.Sequential(
            *(layer for width in (joined, joined, WIDTH) for layer in (_conv(joined, width, 3), nn.ReLU()))
        )
        self.before, self.gate, self.after = _Residual(), _gate(2 * WIDTH, WIDTH, WIDTH), _Residual()

    def forward(self, level: Tensor, fused: Tensor, deeper: Tensor | None) -> Tensor:
        reduced = self.reduce(level)
        deeper = _mean(reduced) if deeper is None else deeper
        own = self.before(self.transform(torch.cat([reduced, _resized(fused, level)], 1)))
        return self.after(own * self.gate(torch.cat([_mean(own), _mean(deeper)], 1)) + _resized(deeper, level))


class _Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = _conv(WIDTH, WIDTH)
        last = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        self.branch = nn.Sequential(_conv(WIDTH, WIDTH, 3), nn.BatchNorm2d(WIDTH), nn.ReLU(), last)

    def forward(self, maps: Tensor) -> Tensor:
        entered = self.entry(maps)
        return (entered + self.branch(entered)).relu()


def _conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def _gate(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, hidden), nn.ReLU(), _conv(hidden, outputs), nn.Sigmoid())


def _mean(maps: Tensor) -> Tensor:
    return maps.mean((2, 3), keepdim=True)


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[2:], mode="bilinear")


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2, mode="bicubic")
