"""Which frames were labelled. A frame without rows may show nobody, or may never have been looked at."""

import numpy as np
from numpy.typing import NDArray

from hmp_ros.offline.reading.mot import FRAME, ID, Table, corners

_BORDER = 0.05  # of the image: someone whose last box is this near its edge has walked out


def labelled_frames(table: Table, image_size: tuple[int, int] | None, rule: str | None) -> NDArray[np.bool_]:
    """By frame number. The last item stands for all later frames."""
    frames, boxes = np.unique(table[:, FRAME].astype(int), return_counts=True)
    covered = np.full(frames[-1] + 2, rule == "all")
    covered[frames] = True
    if rule:
        return covered
    # People come and go one by one. Where several vanish or appear at once, it is the labels that stop or start.
    is_cut, numbers = boxes > 1, np.arange(len(covered))
    gaps = [not is_cut[0], *~(is_cut[:-1] & is_cut[1:]), not is_cut[-1] and _is_leaving(table[-1:], image_size)]
    is_empty: NDArray[np.bool_] = np.array(gaps)[frames.searchsorted(numbers)]
    if _has_only_key_frames(table):
        step = np.gcd.reduce(np.diff(frames))
        is_empty &= (step > 1) & ((numbers - frames[0]) % step == 0) & (numbers < frames[-1])
    return covered | is_empty


def _has_only_key_frames(table: Table) -> bool:
    """Whether people's next box is, as a rule, not in the next frame, but in the next that has any."""
    by_person = table[np.lexsort((table[:, FRAME], table[:, ID])), : ID + 1]
    steps = np.diff(by_person[:, FRAME])[np.diff(by_person[:, ID]) == 0]
    return bool(len(steps) and np.median(steps) > 1 and np.median(np.diff(np.unique(table[:, FRAME]))) > 1)


def _is_leaving(rows: Table, image_size: tuple[int, int] | None) -> bool:
    return image_size is not None and bool((abs(corners(rows) / np.tile(image_size, 2) - 0.5) > 0.5 - _BORDER).any())
