"""The array types that the vision modules pass around."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs do not keep an array's element type, so these name the meaning only.
Image = NDArray[Any]  # height x width x 3, BGR, uint8
Floats = NDArray[Any]
Integers = NDArray[Any]
Mask = NDArray[Any]
Size = tuple[int, int]  # width, height


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]
