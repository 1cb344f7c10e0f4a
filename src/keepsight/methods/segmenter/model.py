"""Our light segmenter: a crop and a box in, the mask of the boxed object out.

The first five stages of MobileNetV3-Large see the crop. A U-Net decoder sees their features, and the box as a channel.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.configs.segmenter import SegmenterConfig
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.model import Graph, Model

FROZEN_STAGES = 3  # training them would double the cost of a step


class MobileNet(nn.Module):
    """Features at strides 2, 4, 8 and 16. Batch norms keep their ImageNet statistics."""

    widths = (16, 24, 40, 112)

    def __init__(self) -> None:
        super().__init__()
        whole = timm.create_model("mobilenetv3_large_100")
        self.conv_stem, self.bn1, self.blocks = whole.conv_stem, whole.bn1, whole.blocks[:5]
        self.requires_grad_(False).eval()
        for module in self.blocks[FROZEN_STAGES:].modules():
            if isinstance(module, nn.Conv2d):
                module.requires_grad_(True)

    def train(self, mode: bool = True) -> "MobileNet":
        return super().train(False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = [self.bn1(self.conv_stem(pixels))]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        return [features[index] for index in (1, 2, 3, 5)]


def _layer(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def _mean_within(features: Tensor, weights: Tensor) -> Tensor:
    return (features * weights).mean((2, 3), keepdim=True) / (weights.mean((2, 3), keepdim=True) + 0.01)


class Refinement(nn.Module):
    """Doubles the resolution. It is told what the object and the rest look like here, going by the coarser mask."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.from_coarse = nn.Conv2d(coarse, width, 1)
        self.from_skip = nn.Sequential(nn.Conv2d(skip, width, 1, bias=False), nn.BatchNorm2d(width))
        self.appearance = nn.Conv2d(skip, width, 1)
        self.from_likeness = nn.Conv2d(2, width, 1)
        self.mix = _layer(width, width)
        self.correction = nn.Conv2d(width, 1, 1)
        nn.init.zeros_(self.correction.weight)

    def forward(self, coarse: Tensor, logits: Tensor, skip: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        logits = _doubled(logits)
        belief = logits.detach().sigmoid()
        appearance = self.appearance(skip).tanh()
        contrast = _mean_within(appearance, belief) - _mean_within(appearance, 1 - belief)
        likeness = ((appearance - appearance.mean((2, 3), keepdim=True)) * contrast).sum(1, keepdim=True)
        cues = torch.cat([likeness, inside.to(likeness.dtype)], 1).contiguous(memory_format=torch.channels_last)
        features = _doubled(self.from_coarse(coarse)) + self.from_skip(skip) + self.from_likeness(cues)
        features = self.mix(features.relu())
        return features, logits + self.correction(features)


class SegmenterModel(Model):
    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.normalise = NormalisePixels()
        self.backbone = MobileNet()
        _, fine, middle, coarse = MobileNet.widths
        self.reduce = _layer(coarse, width, 1)
        self.from_box = nn.Conv2d(1, width, 5, padding=2)
        self.from_means = nn.Conv2d(2 * width, width, 1)
        self.context = nn.ModuleList(_layer(width, width, dilation=dilation) for dilation in (1, 2, 3))
        self.first_logits = nn.Conv2d(width, 1, 1)
        self.refinements = nn.ModuleList([Refinement(width, middle, width), Refinement(width, fine, width // 2)])
        self.to(memory_format=torch.channels_last)

    def graphs(self) -> dict[str, Graph]:
        size, cells = self.config.size, self.config.cells
        image, inside = torch.zeros(1, size, size, 3, dtype=torch.uint8), torch.ones(1, cells, cells)
        return {"segment": Graph({"image": image, "inside": inside}, ("logits",))}

    def segment(self, image: Tensor, inside: Tensor) -> tuple[Tensor]:
        """Mask logits (batch, n, n) from bytes (batch, 4n, 4n, 3) and each cell's share in the box (batch, n, n)."""
        return (self.stages(image, inside)[-1][:, 0],)

    def stages(self, image: Tensor, inside: Tensor) -> list[Tensor]:
        """The logits (batch, 1, side, side) of every stage, from coarse to fine."""
        _, fine, middle, coarse = self.backbone(self.normalise(image))
        boxes = [functional.avg_pool2d(inside[:, None], stride) for stride in (4, 2, 1)]
        features = self.reduce(coarse)
        means = torch.cat([_mean_within(features, boxes[0]), _mean_within(features, 1 - boxes[0])], 1)
        features = features + self.from_box(boxes[0]) + self.from_means(means)
        for layer in self.context:
            features = features + layer(features)
        logits = [self.first_logits(features)]
        for refinement, skip, box in zip(self.refinements, (middle, fine), boxes[1:], strict=True):
            features, finer = refinement(features, logits[-1], skip, box)
            logits.append(finer)
        return logits
