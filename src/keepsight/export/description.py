"""The page in an export that tells how to track with its graphs, without this package."""

import dataclasses
import textwrap
from typing import Any

from keepsight.methods.entry import Entry
from keepsight.weights.exports import Manifest

_FILES = """Run it with `keepsight track VIDEO --box X,Y,W,H --weights THIS_FOLDER`, or with any ONNX runtime as
follows. Each graph is NAME.onnx, which reads its weights from weights.safetensors; NAME.int8.onnx, if there is one, has
the same inputs and outputs. export.json lists them all, with their shapes. Images are RGB from 0 to 255, channels last,
and the graphs normalise them. A box is x, y, w, h in pixels. Decode in float32 or better."""

_SQUARES = """Crop a square around the box's centre, of side ceil(factor * sqrt(w * h)), on whole pixels, with black
outside the frame, and resize it bilinearly. A template has factor {template_factor} and {template_size} px. The search
image has factor {search_factor} and {search_size} px, around the last box."""

_MEMORY = """Run `template` whenever the templates change, and pass its outputs to `search`, by name, for each frame."""

_SLOTS = """The first template fills slot 0. Fill unused slots with a copy of it, and set their `absent` to 1, for
both graphs."""

_PLACING = """That box is in fractions of the search square: scale it by the square's side, about the last box's centre.
Keep it inside the frame and at least 10 px a side. The target counts as visible from a score of {visible_score}."""

_CENTRE = """The score is the highest sigmoid(score_logits) * window, before the window, which is the outer product of
hanning(n + 2)[1:-1] with itself for n by n cells. At that cell the centre is ((column, row) + offsets) / n, and
(w, h) is sigmoid(size_logits)."""

_CORNERS = """Take a softmax over all n by n cells of each map of `corner_logits`. The expected (column, row) / n is the
top left corner in the first, and the bottom right in the second. The score is sigmoid(score_logit) or, without that
output, the geometric mean of the two chances that a corner lies within 0.075 of its expected x and y."""

_ODTRACK = """The other templates are cut from the middle frames of {segments} equal parts of the past. `carried` is the
last frame's `token`, and zeros at first."""

_STARK = """`padding` is 1 for each cell whose top left pixel holds any padding, else 0; it is all 0 unless
hide_padding is set, which here is {hide_padding}. If there are two templates, the second starts as the first, and
every {update_interval} frames is cut anew if the score is above {update_score}."""

_MIXFORMER = """Slot 1 starts as the first template too. At frame k * {update_interval}, slot
1 + k % {online_templates} takes the best-scoring frame since the last update, if that scored above {update_score}, or
else the first template."""

_SIMTRACK = """`coverage` is the share of each template cell that lies inside the box."""

_TRANST = """Crop a square around the box's centre, of side ceil(sqrt((w + m) * (h + m))) with
m = (factor - 1) * (w + h) / 2, on whole pixels, with the first frame's mean colour outside the frame, and resize it
bilinearly. The template has factor {template_factor} and {template_size} px. The search image has factor
{search_factor} and {search_size} px, around the last box. With area_crops, which here is {area_crops}, the side is
ceil(factor * sqrt(w * h)) instead."""

_TOKENS = """A cell's score is softmax(class_logits)[0]. Choose the cell with the highest
(1 - {window_share}) * score + {window_share} * window, where the window is the outer product of hanning(n) with itself
for n by n cells. Its sigmoid(box_logits) is centre x, centre y, w, h."""

_OURS = (
    """Sample a window around the box's centre, of side factor * sqrt(w * h), bilinearly and without rounding, with
(124, 116, 104) outside the frame. Beyond an aspect ratio of 3.5 the window is stretched with the box, at equal area.
A template has factor {template_factor} and {template_size} px. The search image has factor {search_factor} and
{search_size} px, around where the target is expected.""",
    """Run `template` on each template alone. `coverage` is the share of each cell inside the box, and `recent` is 0 for
the user's box, else 1. `search` takes that first template and {recent_templates} recent ones, which start as the first
frame's: join their `coverage` along its last axis, and their outputs along the last but one. Every
{update_interval} frames, a frame that scores {steady_score} replaces the oldest recent one. `carried` is the `token` of
the last frame that showed the target, and zeros at first.""",
    """A cell's score is sigmoid(logits). Its `edges` are the distances, in cells, from its centre to the box's left,
top, right and bottom. Choose the best cell under a Gaussian around the window's centre, of deviation {motion_spread} *
sqrt(w * h). Average the boxes that overlap its box by more than 0.6, weighted by their squared scores. Under a score of
{visible_score} the target is not visible, and under {follow_score} keep the last box.
`mask` holds a coarse mask's logits.""",
)

_ONLINE_FILTER = (
    """Crop a square around the last box's centre, of side {search_factor} * sqrt(w * h), repeating the frame's edge,
and resize it to {search_size} px. `features` gives two maps, and the features on which a 4 by 4 filter is learnt during
tracking, from a memory of {memory_size} samples. The filter's peak is the score and the rough centre. Under
{not_found_score} the target is not visible. The filter and its learning are no part of `features`.""",
    """`modulation` describes the first frame's box, in pixels of the patch. For each later frame, `overlap_maps`
combines that with the two maps, and `judge` gives the predicted overlap of candidate boxes and its gradient. The box is
the mean of the best candidates after {refinement_steps} steps of gradient ascent.""",
)

# By the module of the tracker's method.
_STEPS = {
    "keepsight": _OURS,
    "templates": (_SQUARES, _MEMORY, _CENTRE, _PLACING),
    "odtrack": (_SQUARES, _MEMORY, f"{_SLOTS} {_ODTRACK}", _CENTRE, _PLACING),
    "stark": (_SQUARES, _MEMORY, _STARK, _CORNERS, _PLACING),
    "mixformer": (_SQUARES, _MEMORY, f"{_SLOTS} {_MIXFORMER}", _CORNERS, _PLACING),
    "simtrack": (_SQUARES, _MEMORY, _SIMTRACK, _CORNERS, _PLACING),
    "transt": (_TRANST, _MEMORY, _TOKENS, _PLACING),
    **dict.fromkeys(("atom", "dimp", "dwop_efo"), _ONLINE_FILTER),
}


def describe(entry: Entry, config: Any, manifest: Manifest) -> str:
    module = entry.method.partition(":")[0]
    steps = _STEPS.get(module.removeprefix("keepsight.methods.").partition(".")[0], ())
    paragraphs = [_FILES, *(step.format(**dataclasses.asdict(config)) for step in steps)]
    paragraphs.append(f"The graphs are {', '.join(manifest.graphs)}. The module `{module}` has every detail.")
    filled = (textwrap.fill(paragraph, 120, break_on_hyphens=False) for paragraph in paragraphs)
    return "\n\n".join([f"# {entry.name}: {entry.summary}", *filled]) + "\n"
