"""Our parameter names in the checkpoints of ToMP."""

from keepsight.methods.templates.keys import DETR
from keepsight.weights.key_map import KeyMap

TOMP = KeyMap(
    renames=(
        *DETR,
        (r"^(transformer|box_encoding)\.", r"head.filter_predictor.\1."),
        ("^target_code$", "head.filter_predictor.query_embed_fg.weight"),
        ("^search_code$", "head.filter_predictor.query_embed_test.weight"),
        (r"^reduce\.", "head.feature_extractor.0."),
        (r"^score_filter\.", "head.classifier.linear."),
        (r"^box_filter\.", "head.bb_regressor.linear."),
        (r"^box_tower\.", "head.bb_regressor.tower."),
        (r"^box_output\.", "head.bb_regressor.bbreg_layer."),
        (r"^backbone\.", "feature_extractor."),
    ),
    # The decoder's query is the target's code, stored a second time.
    unused=(r"feature_extractor\.(layer4|fc)\.", r"head\.filter_predictor\.query_embed_fg_decoder\."),
    optional=("search_code$", r"dpe\."),  # the authors' later recipe has no code for the search patch
)
