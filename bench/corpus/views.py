"""One camera's labelled boxes as flat arrays, and clips of one or more such views."""

from dataclasses import dataclass, replace

import numba
import numpy as np

from hmp_ros.fitting.labels import Shot

BOX_COLUMNS = "frames", "boxes", "scores", "objects", "fits", "looks"


@dataclass(frozen=True)
class View:
    size: tuple[int, int]
    stamps: np.ndarray  # for each frame
    frames: np.ndarray  # for each box, ascending; and so on below
    boxes: np.ndarray
    objects: np.ndarray
    scores: np.ndarray | None = None
    fits: np.ndarray | None = None
    looks: np.ndarray | None = None
    poses: np.ndarray | None = None  # for each frame, 3 x 3: from the first frame's pixels to its own
    floor: np.ndarray | None = None

    def rows(self, kept):
        return replace(self, **{n: getattr(self, n)[kept] for n in BOX_COLUMNS if getattr(self, n) is not None})

    def at(self, frames):
        """Only those frames, in that order."""
        numbers = np.full(len(self.stamps), -1)
        numbers[frames] = np.arange(len(frames))
        view = replace(self, frames=numbers[self.frames], stamps=self.stamps[frames])
        view = view.rows(np.argsort(view.frames, kind="stable")[np.count_nonzero(view.frames < 0) :])
        return replace(view, poses=None if self.poses is None else self.poses[frames])

    @property
    def times(self):
        return self.stamps[self.frames]

    def shots(self, camera):
        ends = np.searchsorted(self.frames, np.arange(len(self.stamps) + 1))
        moves = None if self.poses is None else self.poses @ np.linalg.inv(self.poses[np.r_[0, 0 : len(ends) - 2]])
        for frame, stamp in enumerate(self.stamps.tolist()):
            rows = slice(ends[frame], ends[frame + 1])
            arguments = {"boxes": self.boxes[rows], "scores": self.scores[rows], "stamp": stamp}
            arguments["embeddings"] = None if self.looks is None else self.looks[rows]
            arguments["camera_motion"], arguments["image_size"] = None if moves is None else moves[frame, :2], self.size
            yield Shot(camera, arguments, self.objects[rows], self.fits[rows])


@dataclass(frozen=True)
class Clip:
    place: str | None  # where it was filmed; None if generated
    views: list[View]
    worth: float = 1.0

    def shots(self):
        shots = (shot for camera, view in enumerate(self.views) for shot in view.shots(camera))
        return sorted(shots, key=lambda shot: shot.arguments["stamp"])


def log_uniform(random, low, high, size=None):
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def drift(random, objects, times, columns, period_s):
    """Smooth noise of unit variance, with a course of its own for each object."""
    shape = objects.max(initial=0) + 3, columns, 2
    rates, phases = (2 * np.pi / period_s * log_uniform(random, 0.3, 3, shape)), random.uniform(0, 2 * np.pi, shape)
    angles = (rates[objects] * times[:, None, None] + phases[objects]).astype(np.float32)
    return np.sin(angles[..., 0]) + np.sin(angles[..., 1])


@numba.njit(cache=True)
def covering(frames, boxes, is_solid):
    """For each box, the solid one that covers most of it, and that share. A solid box is covered only from in front."""
    covers, shares, first = np.arange(len(boxes)), np.zeros(len(boxes)), 0
    for row in range(len(boxes)):
        first = first if frames[first] == frames[row] else row
        own, other = boxes[row], first
        while other < len(boxes) and frames[other] == frames[row]:
            box = boxes[other]
            if other != row and is_solid[other] and (box[3] > own[3] or not is_solid[row]):
                across, down = min(own[2], box[2]) - max(own[0], box[0]), min(own[3], box[3]) - max(own[1], box[1])
                share = max(across, 0) * max(down, 0) / (own[2] - own[0]) / (own[3] - own[1])
                if share > shares[row]:
                    covers[row], shares[row] = other, share
            other += 1
    return covers, shares
