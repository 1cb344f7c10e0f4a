"""ResNet (He et al., 2016) up to `layer3`, with the parameter names of torchvision and timm."""

from typing import NamedTuple

from torch import Tensor, nn
from torchvision.models import resnet

from keepsight.errors import InputError

_LAYOUTS = {
    18: (resnet.BasicBlock, [2, 2, 2]),
    34: (resnet.BasicBlock, [3, 4, 6]),
    50: (resnet.Bottleneck, [3, 4, 6]),
    101: (resnet.Bottleneck, [3, 4, 23]),
}


class ResNetFeatures(NamedTuple):
    layer2: Tensor  # stride 8
    layer3: Tensor  # stride 16, or 8 if dilated


class ResNet(nn.Module):
    """From a normalised image (batch, 3, height, width) to two feature maps, whose widths are `channels`.

    If `dilated`, the first block of `layer3` has dilation 2 in place of its stride, as in TransT.
    """

    def __init__(self, depth: int, *, dilated: bool = False) -> None:
        super().__init__()
        if depth not in _LAYOUTS:
            raise InputError(f"there is no ResNet-{depth}; choose from {', '.join(map(str, _LAYOUTS))}")
        block, counts = _LAYOUTS[depth]
        whole = resnet.ResNet(block, [*counts, 1], num_classes=1)
        self.conv1, self.bn1, self.maxpool = whole.conv1, whole.bn1, whole.maxpool
        self.layer1, self.layer2, self.layer3 = whole.layer1, whole.layer2, whole.layer3
        self.channels: tuple[int, int] = (128 * block.expansion, 256 * block.expansion)
        if dilated:
            first = self.layer3[0]
            strided = first.conv2 if block is resnet.Bottleneck else first.conv1
            strided.stride = first.downsample[0].stride = (1, 1)
            strided.dilation = strided.padding = (2, 2)

    def forward(self, image: Tensor) -> ResNetFeatures:
        layer2 = self.layer2(self.layer1(self.maxpool(self.bn1(self.conv1(image)).relu())))
        return ResNetFeatures(layer2, self.layer3(layer2))
