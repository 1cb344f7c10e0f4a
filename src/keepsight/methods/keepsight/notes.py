"""What an export of this tracker says about tracking with its graphs."""

EXPORT_NOTES = (
    """Sample a window around the box's centre, of side factor * sqrt(w * h), bilinearly and without rounding, with
(124, 116, 104) outside the frame. Beyond an aspect ratio of 3.5 the window is stretched with the box, at equal area.
A template has factor {template_factor} and {template_size} px. The search image has factor
{config.narrow_factor:.3f} and {search_size} px, around where the target is expected. If that does not show it,
try factor {config.wide_factor:.3f}.""",
    """Run `template` on each template alone. `coverage` is the share of each cell inside the box, and `recent` is 0 for
the user's box, else 1. `search` takes that first template and {recent_templates} recent ones, which start as copies
of it: join their `coverage` along its last axis, and their outputs along the last but one. Every
{update_interval} frames, a frame that scores {steady_score} replaces the oldest recent one. `carried` is the `token` of
the last frame that showed the target, and zeros at first.""",
    """A cell's score is sigmoid(logits). Its `edges` are the distances, in cells, from its centre to the box's left,
top, right and bottom. Choose the best cell under a Gaussian around the window's centre, of deviation {motion_spread} *
sqrt(w * h). Average the boxes that overlap its box by more than 0.6, weighted by their squared scores. Under a score of
{visible_score} the target is not visible, and under {follow_score} keep the last box.
`mask` holds a coarse mask's logits. keepsight itself runs `search` on only some frames, and registers the others.""",
)
