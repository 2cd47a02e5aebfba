"""Which directions of the embedding tell this scene's objects apart.

What all objects share is taken out, and the directions in which one object differs most from itself (pose, light,
occluders) are shrunk to the size of the rest. They are the principal components of the drafts around their identities'
means, found one sample at a time without a covariance matrix.
"""

import math

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.constants import SCENE_WINDOW
from hmp_ros.tracking.numerics import combine, copy_vector, dot, normalise
from hmp_ros.tracking.state import CENTRE, DIRECTIONS, Space
from hmp_ros.tracking.tables import Vectors


@compiled
def adapt(target: Vectors, vector: Vectors, space: Space, directions: Vectors) -> None:
    """Writes the unit vector as it looks without the scene's nuisances. With few objects, the centre is partly them."""
    copy_vector(target, vector)
    combine(target, 1.0, directions[CENTRE], -space.identities / (space.identities + 1))
    count = min(DIRECTIONS, space.changes // 2, len(vector) // 4)
    for slot in range(count - 1):
        kept = math.sqrt(space.direction_variances[count - 1] / max(space.direction_variances[slot], 1e-30))
        if kept < 1:
            combine(target, 1.0, directions[1 + slot], (kept - 1) * dot(target, directions[1 + slot]))
    normalise(target)


@compiled
def learn_centre(draft: Vectors, space: Space, directions: Vectors) -> None:
    space.drafts += 1
    step = 1 / min(space.drafts, SCENE_WINDOW)
    combine(directions[CENTRE], 1 - step, draft, step)


@compiled
def learn_directions(draft: Vectors, mean: Vectors, space: Space, directions: Vectors) -> None:
    change = np.empty(len(draft), np.float32)
    copy_vector(change, draft)
    combine(change, 1.0, mean, -1.0)
    space.changes += 1
    step = 2 / (min(space.changes, SCENE_WINDOW) + 1)  # later samples count more, since they met better directions
    for slot in range(min(DIRECTIONS, space.changes)):
        direction = directions[1 + slot]
        if space.direction_variances[slot] > 1e-12:
            combine(direction, (1 - step) * space.direction_variances[slot], change, step * dot(change, direction))
        else:
            combine(direction, 0.0, change, step * math.sqrt(dot(change, change)))
        space.direction_variances[slot] = math.sqrt(dot(direction, direction))
        if normalise(direction):
            combine(change, 1.0, direction, -dot(change, direction))
