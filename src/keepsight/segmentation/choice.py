"""From a segmenter's name to one that is ready to run."""

from pathlib import Path

from keepsight.configs.segmenter import OutlineConfig, SegmenterConfig
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.segmentation.base import Segmenter
from keepsight.segmentation.light import LightSegmenter
from keepsight.segmentation.outliner import Outliner
from keepsight.weights.exports import SHIPPED, Manifest, is_export

SEGMENTERS = ("light", "sam2")
LIGHT_WEIGHTS = SHIPPED / "segmenter"
_ALPHA_REFINE_FILE = (
    "its authors' file, ARnet_seg_mask_ep0040.pth.tar, "
    "from https://drive.google.com/file/d/1qOQRfaRMbQ2nmgX1NFjoQHfXOAn609QM"
)


def open_outliner(segmenter: str = "light", device: str = "cpu", config: OutlineConfig | None = None) -> Outliner:
    outliner = Outliner(open_segmenter(segmenter, device), config or OutlineConfig())
    arguments = segmenter if segmenter in SEGMENTERS else str(Path(segmenter).absolute()), device, config
    outliner.reopening = lambda: (open_outliner, arguments)
    return outliner


def open_segmenter(name: str, device: str = "cpu") -> Segmenter:
    """`name` is one of `SEGMENTERS`, the folder of a light segmenter that was trained, or Alpha-Refine's checkpoint.

    The light one ignores `device`, as it takes a few milliseconds on the CPU.
    """
    if name == "sam2":
        require_extra("sam", "the sam2 segmenter")
        from keepsight.segmentation.sam2 import Sam2Segmenter

        return Sam2Segmenter.pretrained(device)
    if name not in SEGMENTERS and Path(name).is_file():
        require_extra("torch", "Alpha-Refine")
        from keepsight.segmentation.alpha_refine import AlphaRefineSegmenter

        return AlphaRefineSegmenter.read(Path(name), device)
    if name == "alpha-refine":
        raise InputError(f"alpha-refine comes without weights; give as the segmenter the path of {_ALPHA_REFINE_FILE}")
    folder = LIGHT_WEIGHTS if name == "light" else Path(name)
    if not is_export(folder):
        raise InputError(
            f"no segmenter named {name!r}; choose from {', '.join(SEGMENTERS)}, "
            "or give an export folder or Alpha-Refine's checkpoint"
        )
    manifest = Manifest.read(folder)
    if manifest.name != "segmenter":
        raise InputError(f"{folder} is an export of {manifest.name}, not of a segmenter")
    from keepsight.runtime.openvino import OpenvinoNetwork

    return LightSegmenter(SegmenterConfig(**manifest.config), OpenvinoNetwork(folder))
