"""The paragraphs that the template trackers' exports share, on how to track with their graphs."""

SQUARES = """Crop a square around the box's centre, of side ceil(factor * sqrt(w * h)), on whole pixels, with black
outside the frame, and resize it bilinearly. A template has factor {template_factor} and {template_size} px. The search
image has factor {search_factor} and {search_size} px, around the last box."""

MEMORY = """Run `template` whenever the templates change, and pass its outputs to `search`, by name, for each frame.
If it takes `coverage`, that is the share of each template cell that lies inside the box."""

SLOTS = """The first template fills slot 0. Fill unused slots with a copy of it, and set their `absent` to 1, for
both graphs."""

PLACING = """That box is in fractions of the search square: scale it by the square's side, about the last box's centre.
Keep it inside the frame and at least 10 px a side. The target counts as visible from a score of {visible_score}."""

CENTRE = """The score is the highest sigmoid(score_logits) * window, before the window, which is the outer product of
hanning(n + 2)[1:-1] with itself for n by n cells. At that cell the centre is ((column, row) + offsets) / n, and
(w, h) is sigmoid(size_logits)."""

CORNERS = """Take a softmax over all n by n cells of each map of `corner_logits`. The expected (column, row) / n is the
top left corner in the first, and the bottom right in the second. The score is sigmoid(score_logit) or, without that
output, the geometric mean of the two chances that a corner lies within 0.075 of its expected x and y."""
