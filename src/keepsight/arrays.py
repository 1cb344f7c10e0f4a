"""Names for the kinds of array that pass between the parts."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The element types stay open because OpenCV's and the runtimes' annotations do not carry them.
Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]  # (height, width, 3) uint8, RGB
Mask: TypeAlias = NDArray[Any]  # (height, width) bool
Floats: TypeAlias = NDArray[Any]
