"""Keeping parts of a model as they are while the rest trains."""

from torch import nn


def freeze(part: nn.Module) -> None:
    part.eval().requires_grad_(False)


def freeze_batch_norms(part: nn.Module) -> None:
    for module in part.modules():
        if isinstance(module, nn.BatchNorm2d):
            freeze(module)
