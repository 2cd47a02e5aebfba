"""Which object each detection shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmp_ros.tracking.tables import Floats, Indices

NOBODY, UNSURE = -1, -2  # in place of an object's number
FITS, LOOSELY_FITS = 0.5, 0.3  # overlaps with the labelled box; the first is that of the usual metrics


@dataclass(frozen=True)
class Shot:
    """One labelled frame of one camera."""

    camera: int
    arguments: dict[str, Any]  # of Tracker.update
    objects: Indices  # for each box
    fits: Indices  # 1 for a box that would count as its object's, 0 for any other, UNSURE for one that is not scored


def label_boxes(boxes: Floats, truth_boxes: Floats, truth_objects: Indices) -> tuple[Indices, Indices]:
    """A shot's `objects` and `fits`. Boxes are x1 y1 x2 y2; a labelled box that is not scored is UNSURE's."""
    sides = np.minimum(boxes[:, None, 2:], truth_boxes[:, 2:]) - np.maximum(boxes[:, None, :2], truth_boxes[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas, truth_areas = ((one[:, 2:] - one[:, :2]).prod(axis=1) for one in (boxes, truth_boxes))
    with np.errstate(all="ignore"):
        overlaps = np.nan_to_num(shared / (areas[:, None] + truth_areas - shared), posinf=0, neginf=0)
    gains = overlaps * (overlaps >= LOOSELY_FITS) + (overlaps >= FITS)
    rows, columns = linear_sum_assignment(-gains)
    rows, columns = (one[gains[rows, columns] > 0] for one in (rows, columns))
    objects, fits = np.full(len(boxes), NOBODY), np.zeros(len(boxes), np.int64)
    objects[rows] = truth_objects[columns]
    own = overlaps[rows, columns]
    fits[rows] = np.where(objects[rows] == UNSURE, UNSURE, own >= FITS)
    overlaps[rows, columns] = 0
    objects[rows[(own < FITS) & (overlaps[rows].max(axis=1, initial=0) > own / 2)]] = NOBODY  # it lies between two
    return objects, fits
