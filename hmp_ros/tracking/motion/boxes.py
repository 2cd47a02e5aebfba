"""Geometry of boxes given as centre x, centre y, width and height."""

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.state import HEIGHT, WIDTH, Floats, Scene, X, Y


@compiled
def size_of(box: Floats) -> float:
    return float(max(box[WIDTH], box[HEIGHT]))


@compiled
def area_of(box: Floats) -> float:
    return float(box[WIDTH] * box[HEIGHT])


@compiled
def shared_length(centre_a: float, length_a: float, centre_b: float, length_b: float) -> float:
    return max(0.0, min(length_a, length_b, (length_a + length_b) / 2 - abs(centre_a - centre_b)))


@compiled
def shared_area(a: Floats, b: Floats) -> float:
    return shared_length(a[X], a[WIDTH], b[X], b[WIDTH]) * shared_length(a[Y], a[HEIGHT], b[Y], b[HEIGHT])


@compiled
def overlap(a: Floats, b: Floats) -> float:
    """Intersection over union."""
    shared = shared_area(a, b)
    return shared / (area_of(a) + area_of(b) - shared)


@compiled
def share_in_view(box: Floats, scene: Scene) -> float:
    """1 when the image's size is unknown."""
    if scene.width == 0:
        return 1.0
    across = shared_length(box[X], box[WIDTH], scene.width / 2, scene.width)
    return across * shared_length(box[Y], box[HEIGHT], scene.height / 2, scene.height) / area_of(box)


@compiled
def is_at_side(box: Floats, margin_widths: float, scene: Scene) -> bool:
    """Whether the box comes within the margin of the image's left or right edge."""
    reach = abs(box[X] - scene.width / 2) + (0.5 + margin_widths) * box[WIDTH]
    return bool(scene.width > 0 and reach > scene.width / 2)
