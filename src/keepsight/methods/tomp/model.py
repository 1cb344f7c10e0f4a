"""ToMP (CVPR 2022): a transformer reads labelled patches and the search patch, and gives two filters."""

import math

import torch
from torch import Tensor, nn

from keepsight.methods.filters.config import STRIDE
from keepsight.methods.templates.fusion import DecoderLayer, EncoderLayer
from keepsight.methods.templates.model import start_xavier
from keepsight.methods.tomp.config import TompConfig
from keepsight.nn.backbones.resnet import ResNet
from keepsight.nn.layers.dpe import DynamicPosition
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.layers.tokens import as_map, as_tokens, weighted_by_match
from keepsight.nn.model import Graph, Model

LABEL_SPREAD = 0.9 * STRIDE  # pixels, whatever the target's size


class TompModel(Model):
    """Patches are RGB values (batch, size, size, 3) from 0 to 255, and boxes (x, y, w, h) in their pixels.

    Features and samples are tokens (batch, cells, width). A sample is a patch's features with its box written in.
    """

    position: Tensor
    points: Tensor

    def __init__(self, config: TompConfig) -> None:
        super().__init__()
        self.config, width, cells = config, config.width, config.cells
        self.normalise = NormalisePixels()
        self.backbone = ResNet(config.depth)
        self.reduce = nn.Conv2d(self.backbone.channels[1], width, 3, padding=1, bias=False)
        self.target_code = nn.Parameter(torch.randn(1, width))
        self.search_code = nn.Parameter(torch.zeros(1, width))  # it stays zero for a file that lacks it
        self.box_encoding = nn.Sequential(
            *_point_unit(4, width // 4), *_point_unit(width // 4, width), nn.Conv1d(width, width, 1)
        )
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.dpe = nn.ModuleList(DynamicPosition(width, cells**2, neutral=True) for _ in self.encoder if config.dpe)
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = nn.LayerNorm(width)
        self.score_filter, self.box_filter = nn.Linear(width, width), nn.Linear(width, width)
        self.box_tower = nn.Sequential(*(layer for _ in range(4) for layer in _tower_unit(width)))
        self.box_output = nn.Conv2d(width, 4, 3, padding=1)
        start_xavier(self.encoder, self.decoder)
        axis = torch.arange(cells) + 0.5
        centres = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
        self.register_buffer("points", STRIDE * centres, persistent=False)
        self.register_buffer("position", _position_code(centres / (cells + 1e-6), cells, width), persistent=False)

    def features(self, patch: Tensor) -> Tensor:
        maps = self.reduce(self.backbone(self.normalise(patch)).layer3).to(self.points.dtype)
        energy = maps.square().sum((1, 2, 3), keepdim=True) + 1e-5
        return as_tokens(maps * (self.config.cells**2 / energy).sqrt())

    def labels(self, box: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's score (batch, cells), and its distances (batch, cells, 4) to the box's left, top, right and
        bottom, in fractions of the patch."""
        corner, sides = box[:, None].chunk(2, -1)
        scores = torch.exp(-(self.points - corner - sides / 2).square().sum(-1) / (2 * LABEL_SPREAD**2))
        return scores, torch.cat([self.points - corner, corner + sides - self.points], -1) / self.config.search_size

    def sample(self, features: Tensor, box: Tensor) -> tuple[Tensor]:
        scores, distances = self.labels(box)
        return (features + scores[..., None] * self.target_code + self.box_encoding(distances.mT).mT,)

    def search_first(self, patch: Tensor, first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores (batch, n, n), the logs of the distances (batch, 4, n, n), and the patch's features."""
        features = self.features(patch)
        encoded = self.encode(features, first)
        return self.scores(*encoded), self.log_distances(*encoded), features

    def search_both(self, patch: Tensor, first: Tensor, later: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same, with scores from both samples. The distances heed only the first, whose box is certain."""
        features = self.features(patch)
        scores = self.scores(*self.encode(features, first, later))
        return scores, self.log_distances(*self.encode(features, first)), features

    def encode(self, features: Tensor, *samples: Tensor) -> tuple[Tensor, Tensor]:
        """One pass: the search patch's tokens, and the decoder's one token, from which the filters are made."""
        tokens = torch.cat([*samples, features + self.search_code], 1)
        position = self.position.repeat(len(samples) + 1, 1)
        for index, layer in enumerate(self.encoder):
            assert isinstance(layer, EncoderLayer)
            tokens = layer.self_attention(tokens, position, tokens, position)
            if self.config.dpe:
                tokens = self.dpe[index](tokens.reshape(-1, *features.shape[1:])).reshape(tokens.shape)
            tokens = layer.feed_forward(tokens)
        target = torch.zeros_like(tokens[:, :1])
        for layer in self.decoder:
            target = layer(target, self.target_code, tokens, position)
        return tokens[:, -features.shape[1] :], self.decoder_norm(target)

    def scores(self, tokens: Tensor, target: Tensor) -> Tensor:
        return as_map(tokens @ self.score_filter(target).mT)[:, 0]

    def log_distances(self, tokens: Tensor, target: Tensor) -> Tensor:
        return self.box_output(self.box_tower(as_map(weighted_by_match(tokens, self.box_filter(target)))))

    def frame_graphs(self) -> list[str]:
        return ["search_both"]

    def graphs(self) -> dict[str, Graph]:
        size, shape = self.config.search_size, (1, self.config.cells**2, self.config.width)
        first = {"patch": torch.zeros(1, size, size, 3), "first": torch.zeros(shape)}
        outputs = ("scores", "log_distances", "features")
        return {
            "search_first": Graph(first, outputs),
            "search_both": Graph(first | {"later": torch.zeros(shape)}, outputs),
            "sample": Graph({"features": torch.zeros(shape), "box": torch.ones(1, 4)}, ("sample",)),
        }


def _point_unit(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv1d(inputs, outputs, 1), nn.BatchNorm1d(outputs), nn.ReLU()]


def _tower_unit(width: int) -> list[nn.Module]:
    return [nn.Conv2d(width, width, 3, padding=1), nn.GroupNorm(1, width), nn.ReLU()]


def _position_code(places: Tensor, cells: int, width: int) -> Tensor:
    """(cells * cells, width) for x and y from 0 to 1. Its frequencies rise evenly to half a turn a cell."""
    count = width // 4
    frequencies = torch.tensor([(step + 1) * (cells / count) * math.pi for step in range(count)])
    angles = (frequencies[:, None] * places[:, None]).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], 1)
