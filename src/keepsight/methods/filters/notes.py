"""What an export of an online-filter tracker says about tracking with its graphs."""

EXPORT_NOTES = (
    """Crop a square around the last box's centre, of side {search_factor} * sqrt(w * h), repeating the frame's edge,
and resize it to {search_size} px. `features` gives two maps, and the features on which a 4 by 4 filter is learnt during
tracking, from a memory of {memory_size} samples. The filter's peak is the score and the rough centre. Under
{not_found_score} the target is not visible. The filter and its learning are no part of `features`.""",
    """`modulation` describes the first frame's box, in pixels of the patch. For each later frame, `overlap_maps`
combines that with the two maps, and `judge` gives the predicted overlap of candidate boxes and its gradient. The box is
the mean of the best candidates after {refinement_steps} steps of gradient ascent.""",
)
