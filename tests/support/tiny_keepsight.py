"""Settings that make our own network small enough to train and export in seconds."""

TINY = {
    "keepsight-s": {
        "patch": 8,
        "width": 32,
        "heads": 2,
        "depth": 2,
        "solo_depth": 1,
        "head_width": 16,
        "template_size": 24,
        "search_size": 48,
    }
}
TINY["keepsight-n"] = TINY["keepsight-s"]
