"""From a head's logits for one image to a box in fractions of the crop and a score. All is done in float64."""

from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box

_CENTRE_LIMITS = (1e-4, 1 - 1e-4)
_CORNER_REACH = 0.075  # of the crop, about 1.5 cells of STARK's map


class Detection(NamedTuple):
    box: Box
    score: float
    score_map: Floats  # (n, n), before any window


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))


def decode_centre(score_logits: Floats, size_logits: Floats, offsets: Floats, window: Floats | float) -> Detection:
    """The box at the cell where the score (n, n) times `window` is highest. Sizes and offsets are (2, n, n)."""
    scores = sigmoid(score_logits).clip(*_CENTRE_LIMITS)
    row, column = np.unravel_index((scores * window).argmax(), scores.shape)
    centre = (np.array([column, row]) + offsets[:, row, column]) / len(scores)
    size = sigmoid(size_logits[:, row, column]).clip(*_CENTRE_LIMITS)
    return Detection(Box.from_centre(*centre, *size), float(scores[row, column]), scores)


def decode_corners(logits: Floats, score_logit: Floats | None = None) -> Detection:
    """The box between the expected corners of logits (2, n, n). Its sides may be negative.

    Where the network has no score head, the score is how sure it is of the corners: the geometric mean of the two
    chances that a corner lies near its expected place.
    """
    chances = np.exp(logits.astype(np.float64) - logits.max((1, 2), keepdims=True))
    chances /= chances.sum((1, 2), keepdims=True)
    steps = np.arange(logits.shape[-1]) / logits.shape[-1]
    xs, ys = chances.sum(1) @ steps, chances.sum(2) @ steps
    if score_logit is None:
        near_x, near_y = (abs(steps - expected[:, None]) <= _CORNER_REACH for expected in (xs, ys))
        score = min(1.0, np.sqrt(np.einsum("cyx,cy,cx->c", chances, near_y, near_x).prod()))
    else:
        score = sigmoid(score_logit).item()
    return Detection(Box.from_xyxy(xs[0], ys[0], xs[1], ys[1]), float(score), chances.max(0))


def decode_box(box_logits: Floats, score_logit: Floats | None = None) -> Detection:
    """The box whose centre and sides have these logits (4,). Where the network has no score head, the score is 1."""
    score = 1.0 if score_logit is None else sigmoid(score_logit).item()
    return Detection(Box.from_centre(*sigmoid(box_logits)), score, np.full((1, 1), score))


def decode_tokens(class_logits: Floats, box_logits: Floats, window: Floats, window_share: float) -> Detection:
    """The box of the cell with the best blend of score and `window` (n, n). Logits are (n * n, 2) and (n * n, 4)."""
    scores = sigmoid(class_logits[:, 0].astype(np.float64) - class_logits[:, 1]).reshape(window.shape)
    best = (scores * (1 - window_share) + window * window_share).argmax()
    return Detection(Box.from_centre(*sigmoid(box_logits[best])), float(scores.flat[best]), scores)
