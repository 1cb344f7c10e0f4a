"""OSTrack's candidate elimination: dropping the search tokens that the templates attend to least."""

import math

from torch import Tensor, nn


class Eliminate(nn.Module):
    """Keeps the best-ranked share of tokens (batch, count, width), with their grid `cells` (batch, count)."""

    def forward(self, tokens: Tensor, cells: Tensor, ranks: Tensor, keep_ratio: float) -> tuple[Tensor, Tensor]:
        best = ranks.topk(math.ceil(keep_ratio * tokens.shape[1])).indices
        return take_cells(tokens, best), cells.gather(1, best)


def take_cells(tokens: Tensor, cells: Tensor) -> Tensor:
    return tokens.gather(1, cells[..., None].expand(-1, -1, tokens.shape[2]))


def restore_cells(tokens: Tensor, cells: Tensor, total: int) -> Tensor:
    """The inverse of `take_cells`: (batch, total, width), with zeros for the cells that are gone."""
    return tokens.new_zeros(len(tokens), total, tokens.shape[2]).scatter(1, cells[..., None].expand_as(tokens), tokens)
