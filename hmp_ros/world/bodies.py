"""A box as an upright body in the optical frame."""

import numpy as np

from hmp_ros.world.camera import CameraModel
from hmp_ros.world.tracks import Floats

OPTICAL_UP = np.array([0.0, -1.0, 0.0])


def directions(rays: Floats) -> Floats:
    return np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1)


def edge_rays(boxes: Floats, camera: CameraModel) -> Floats:
    """N x 4 x 2: through the middles of the left, top, right and bottom edges."""
    x1, y1, x2, y2 = boxes.T
    middle_x, middle_y = (x1 + x2) / 2, (y1 + y2) / 2
    return camera.rays(np.stack([x1, middle_y, middle_x, y1, x2, middle_y, middle_x, y2], axis=1).reshape(-1, 4, 2))


def bodies(points: Floats, edges: Floats, up: Floats) -> tuple[Floats, Floats]:
    """Centres and sizes of upright bodies that pass through `points` and fill their boxes."""
    top_and_bottom = edges[:, 1::2, 1]
    rise = up[1] - top_and_bottom * up[2]
    # Seen from overhead, a box says nothing of height: it is then taken to face the camera.
    upright = (rise < -0.3).all(axis=1, keepdims=True)
    reach = (top_and_bottom * points[:, 2:] - points[:, 1:2]) / np.where(upright, rise, -1.0)
    centres = points + reach.mean(axis=1, keepdims=True) * np.where(upright, up, OPTICAL_UP)
    centres[:, 0] = (edges[:, 0, 0] + edges[:, 2, 0]) / 2 * centres[:, 2]  # uprights lean in a pitched camera
    widths = (edges[:, 2, 0] - edges[:, 0, 0]) * centres[:, 2]
    return centres, np.stack([widths, reach[:, 0] - reach[:, 1]], axis=1)
