"""Our parameter names in the checkpoints of ATOM and DiMP."""

from keepsight.weights.key_map import KeyMap

_OVERLAP = {
    "summary": "fc3_1r",
    "predictor": "iou_predictor",
    **{
        f"{level}.{ours}": theirs.format(number)
        for level, number in (("fine", 3), ("coarse", 4))
        for ours, theirs in (
            ("reference", "conv{}_1r"),
            ("test.0", "conv{}_1t"),
            ("test.1", "conv{}_2t"),
            ("modulation", "fc34_{}r"),
            ("linear", "fc{}_rt.linear"),
            ("norm", "fc{}_rt.bn"),
        )
    },
}
_OPTIMISER = {
    "label_table": "label_map_predictor.weight",
    "mask_table": "target_mask_predictor.0.weight",
    "emphasis_table": "spatial_weight_predictor.weight",
    "log_step_length": "log_step_length",
    "root_penalty": "filter_reg",
}

# DiMP's network contains ATOM's, so one map serves both.
PUBLISHED = KeyMap(
    renames=(
        ("^backbone", "feature_extractor"),
        ("^filter_layers", "classifier.feature_extractor"),
        ("^initialiser", "classifier.filter_initializer.filter_conv"),
        *((f"^overlap.{ours}", f"bb_regressor.{theirs}") for ours, theirs in _OVERLAP.items()),
        *((f"^optimiser.{ours}", f"classifier.filter_optimizer.{theirs}") for ours, theirs in _OPTIMISER.items()),
    ),
    unused=(r"feature_extractor\.(layer4|fc)\.",),
)
