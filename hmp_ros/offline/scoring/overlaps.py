"""Which labelled and tracked boxes overlap. Only those pairs are kept, so that a crowd costs little memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from hmp_ros.errors import InputError
from hmp_ros.offline.reading.mot import FRAME, Table, corners, rows_by_frame

EPSILON = np.finfo(float).eps
MAX_BOXES = 5000  # in one frame, whose boxes are all compared with each other
MAX_PAIRS = 20_000_000

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Overlaps:
    """Both tables are in order of frame, and the pairs in order of `labelled`."""

    truth: Table
    result: Table
    labelled: Indices  # for each pair: its row of the truth,
    found: Indices  # its row of the result,
    ious: Table  # and their intersection over union

    @cached_property
    def frames(self) -> list[tuple[slice, slice, slice]]:
        """The rows of truth and result, and the pairs, of each frame in which both have boxes."""
        return [
            (labelled, found, slice(*self.labelled.searchsorted((labelled.start, labelled.stop)).tolist()))
            for labelled, found in _shared_frames(self.truth, self.result)
        ]

    def matched(self, gains_of: Callable[[slice], Table]) -> Iterator[Indices]:
        """Frame by frame, the pairs that share no box and gain most together."""
        for labelled, found, pairs in self.frames:
            rows, columns, gains = (
                self.labelled[pairs] - labelled.start,
                self.found[pairs] - found.start,
                gains_of(pairs),
            )
            costs = np.zeros((labelled.stop - labelled.start, found.stop - found.start))
            costs[rows, columns] = -gains
            partners, (chosen, their_columns) = np.full(len(costs), -1), linear_sum_assignment(costs)
            partners[chosen] = their_columns
            yield pairs.start + np.flatnonzero((partners[rows] == columns) & (gains > 0))

    def best(self, gains: Table) -> Indices:
        return np.concatenate([np.zeros(0, np.intp), *self.matched(gains.__getitem__)])

    def among(self, truth_rows: Mask, result_rows: Mask) -> "Overlaps":
        kept = truth_rows[self.labelled] & result_rows[self.found]
        labelled, found = truth_rows.cumsum()[self.labelled[kept]] - 1, result_rows.cumsum()[self.found[kept]] - 1
        return Overlaps(self.truth[truth_rows], self.result[result_rows], labelled, found, self.ious[kept])


def _shared_frames(truth: Table, result: Table) -> Iterator[tuple[slice, slice]]:
    frames = np.intersect1d(truth[:, FRAME], result[:, FRAME])
    return zip(rows_by_frame(truth, frames), rows_by_frame(result, frames), strict=True)


def find_overlaps(truth: Table, result: Table, name: str) -> Overlaps:
    ours, theirs = corners(truth), corners(result)
    parts, count = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))], 0
    for labelled, found in _shared_frames(truth, result):
        a, b = ours[labelled, None], theirs[found]
        if max(len(a), len(b)) > MAX_BOXES:
            frame = truth[labelled.start, FRAME]
            raise InputError(f"{name} has {max(len(a), len(b))} boxes in frame {frame:.0f}; the limit is {MAX_BOXES}")
        rows, columns = np.nonzero(
            (a[..., 0] < b[:, 2]) & (b[:, 0] < a[..., 2]) & (a[..., 1] < b[:, 3]) & (b[:, 1] < a[..., 3])
        )
        if (count := count + len(rows)) > MAX_PAIRS:
            raise InputError(f"{name} has over {MAX_PAIRS} pairs of overlapping boxes, the limit: score it in parts")
        parts.append((rows + labelled.start, columns + found.start, _ious(a[rows, 0], b[columns])))
    return Overlaps(truth, result, *map(np.concatenate, zip(*parts, strict=True)))


def _ious(a: Table, b: Table) -> Table:
    def area(low: Table, high: Table) -> Table:
        sides = np.maximum(high - low, 0)
        return sides[:, 0] * sides[:, 1]

    shared = area(np.maximum(a[:, :2], b[:, :2]), np.minimum(a[:, 2:], b[:, 2:]))
    return shared / np.maximum(area(a[:, :2], a[:, 2:]) + area(b[:, :2], b[:, 2:]) - shared, EPSILON)
