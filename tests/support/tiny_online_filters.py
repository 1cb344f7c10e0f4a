"""Settings that make the online-filter trackers cheap enough to run with random weights."""

_SMALL = {
    "depth": 18,
    "frozen_backbone": None,
    "overlap_width": 8,
    "overlap_hidden_width": 8,
    "search_size": 64,
    "blurs": ((1, 2),),
    "rotations": (10,),
    "dropout_samples": 1,
    "memory_size": 11,
    "update_interval": 2,
    "random_candidates": 3,
    "refinement_steps": 2,
    "first_iterations": 4,
}
_ATOM = _SMALL | {"projected_width": 8, "first_steps": 2}

TINY = dict.fromkeys(("atom", "atom-s", "dwop-efo-18", "dwop-efo-s"), _ATOM)
TINY |= dict.fromkeys(("dimp-18", "dimp-50", "dwop-efo-50"), _SMALL)
_TOMP = {"depth": 18, "search_size": 64, "width": 16, "heads": 2, "feed_forward": 32, "encoder_layers": 2}
_TOMP |= {"decoder_layers": 1, "not_found_score": -10.0, "update_score": -10.0}  # so that it moves, and learns
TINY |= dict.fromkeys(("tomp-50", "tomp-101", "tomp-50-dpe"), _TOMP)
