"""A person's size as a second measure of range, against a floor that is not where the settings say.

The check is one-sided. Whoever comes out too tall must be nearer than the floor says. Whoever comes out short may be a
child or seated, and so is never moved away. Every correction is a drop of the box down the image, which is what
undoing a tilt of the camera does to it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmp_ros.world.floors import Floor, Footing, foot_noise_px
from hmp_ros.world.tracks import Floats

_ADULT_M = 1.72
_TALL_M, _IMPOSSIBLE_M = 2.0, 2.3  # between them, belief in the floor fades
_STEADY_SLACK = 1.4  # under a steady camera, a box that is less oversized is more likely loose than misplaced
_SHRUNK = 0.8  # of the height that the same track has had
_SLENDER = 0.5  # width over height: someone who sits or crouches is wider
_UNSURE_SHARE = 0.5  # of a disagreement, as a standard deviation
_MEMORY_S = 10.0
_MOST_TILT = 1.0  # image heights


class Correction(NamedTuple):
    """Pixels down the image, for each box."""

    tilt_px: float  # what all boxes share
    drops_px: Floats  # with the tilt
    doubts_px: Floats  # the standard deviation of what may be left


class SizeCheck:
    """Remembers for some seconds that the floor was wrong: a camera that tilted once goes on tilting."""

    def __init__(self) -> None:
        self._distrust = self._tilt_doubt = 0.0  # 0 to 1, and in image heights

    @property
    def problems(self) -> tuple[str, ...]:
        text = "People come out too tall, so their size corrects the floor: check the camera's height and pitch"
        return (text,) * (self._distrust > 0.5)

    def age(self, dt_s: float) -> None:
        kept = math.exp(-dt_s / _MEMORY_S)
        self._distrust *= kept
        self._tilt_doubt *= kept

    def correction(
        self,
        boxes: Floats,
        floor: Floor,
        footing: Footing,
        people: NDArray[np.bool_],
        tallest_m: Floats,
        image_height: int,
    ) -> Correction | None:
        """None where sizes and floor agree. `people` have their feet in view; `tallest_m` is each track's height."""
        widths_m, heights_m = footing.sizes.T
        shrunk = people & (heights_m < _SHRUNK * tallest_m) & (widths_m < _SLENDER * heights_m)
        suspects = shrunk | (people & ((heights_m > _TALL_M) | (heights_m < 0)))
        if not suspects.any() and self._distrust < 0.01:
            return None

        # Height goes as one over the feet's distance below the horizon.
        below_px = foot_noise_px(boxes) * footing.nearness[:, 0] / (footing.nearness[:, 2] - footing.nearness[:, 0])
        spans = heights_m * below_px
        people = people & (spans > 0) & np.isfinite(spans)
        # From steeply above, a box also holds the body's thickness, and a tilt hardly changes the range.
        across, down = np.linalg.norm(footing.feet[:, 1:] - footing.feet[:, :1], axis=2).T
        allowances = 1 + np.square(across / down)

        def disbelief(tilt_px: float, slack: float) -> Floats:
            heights = spans / np.maximum(below_px + tilt_px, 1e-6) / allowances / slack
            return np.asarray(((heights - _TALL_M) / (_IMPOSSIBLE_M - _TALL_M)).clip(0, 1))

        as_adult_px, slack = spans / _ADULT_M - below_px, _STEADY_SLACK if floor.is_steady else 1.0
        self._distrust = max(self._distrust, _most_agree(disbelief(0.0, slack)[people]))
        tilt_px = self._distrust * min(max(_most_agree(as_adult_px[people]), 0.0), _MOST_TILT * image_height)
        self._tilt_doubt = max(self._tilt_doubt, _UNSURE_SHARE * tilt_px / image_height)
        excess_px = as_adult_px - tilt_px
        own_px, suspect_px = (np.where(people, disbelief(tilt_px, each) * excess_px, 0.0) for each in (slack, 1.0))
        lost_px = np.where(shrunk & people, below_px * (tallest_m / heights_m - 1), 0.0)
        doubts_px = np.hypot(self._tilt_doubt * image_height, _UNSURE_SHARE * np.maximum(suspect_px, lost_px))
        return Correction(tilt_px, tilt_px + own_px, doubts_px)


def _most_agree(votes: Floats) -> float:
    """The lower median, with a vote of 0 for the settings: one poster or half-hidden person moves nobody else."""
    return float(np.sort(np.append(votes, 0.0))[len(votes) // 2])
