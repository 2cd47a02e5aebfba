"""Geometry of boxes given as centre x, centre y, width and height."""

import math

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.state import HEIGHT, WIDTH, Scene, X, Y
from hmp_ros.tracking.tables import Floats


@compiled
def size_of(box: Floats) -> float:
    return float(max(box[WIDTH], box[HEIGHT]))


@compiled
def area_of(box: Floats) -> float:
    return float(box[WIDTH] * box[HEIGHT])


@compiled
def foot_of(box: Floats) -> float:
    return float(box[Y] + box[HEIGHT] / 2)


@compiled
def tallness_of(box: Floats) -> float:
    return math.log(box[HEIGHT] / box[WIDTH])


@compiled
def shared_length(centre_a: float, length_a: float, centre_b: float, length_b: float) -> float:
    return max(0.0, min(length_a, length_b, (length_a + length_b) / 2 - abs(centre_a - centre_b)))


@compiled
def shared_area(a: Floats, b: Floats, shift_x: float, shift_y: float) -> float:
    """With `a` shifted."""
    across = shared_length(a[X] + shift_x, a[WIDTH], b[X], b[WIDTH])
    return across * shared_length(a[Y] + shift_y, a[HEIGHT], b[Y], b[HEIGHT])


@compiled
def shifted_overlap(a: Floats, b: Floats, shift_x: float, shift_y: float) -> float:
    shared = shared_area(a, b, shift_x, shift_y)
    return shared / (area_of(a) + area_of(b) - shared)


@compiled
def overlap(a: Floats, b: Floats) -> float:
    """Intersection over union."""
    return shifted_overlap(a, b, 0.0, 0.0)


@compiled
def share_in_view(box: Floats, scene: Scene) -> float:
    """1 when the image's size is unknown."""
    if scene.width == 0:
        return 1.0
    across = shared_length(box[X], box[WIDTH], scene.width / 2, scene.width)
    return across * shared_length(box[Y], box[HEIGHT], scene.height / 2, scene.height) / area_of(box)


@compiled
def nearness_to_side(box: Floats, scene: Scene) -> float:
    """1 for a box that touches the image's left or right edge, down to 0 for one a width away or an unknown image."""
    margin = scene.width / 2 - abs(box[X] - scene.width / 2) - box[WIDTH] / 2
    return float(max(0.0, 1 - max(0.0, margin) / box[WIDTH])) if scene.width else 0.0
