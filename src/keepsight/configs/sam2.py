"""Settings of SAM 2.1, which serves as a tracker, a segmenter and a labeller."""

from dataclasses import dataclass

from keepsight.configs.fields import require_range
from keepsight.errors import InputError


@dataclass(frozen=True)
class Sam2Config:
    """The defaults are the authors'."""

    model: str = "facebook/sam2.1-hiera-tiny"  # on the Hugging Face hub; it is not used where weights are given
    size: int = 1024  # the side that each frame is resized to
    memories: int = 7  # the frames whose masks are attended to: the first, and the latest

    def __post_init__(self) -> None:
        require_range(self, 64, 2048, "size")
        require_range(self, 1, 7, "memories")
        if self.size % 32:
            raise InputError(f"size must be a multiple of 32; got {self.size}")
