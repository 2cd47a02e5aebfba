"""Which camera a frame is from, and when it was taken, where its header cannot be taken as it is."""

import math

_LIVE_S = 2.0


class OneCamera:
    """Keeps to one camera while the frame IDs of several take turns on a topic. A renamed camera is followed."""

    def __init__(self) -> None:
        self.kept = self.skipped = ""
        self._heard_s: dict[str, float] = {}
        self._mixed_s = -math.inf

    def accepts(self, frame_id: str, now_s: float) -> bool:
        heard_s = {name: at_s for name, at_s in self._heard_s.items() if now_s - at_s < _LIVE_S}
        self._heard_s = heard_s | {frame_id: now_s}
        if frame_id == self.kept:
            return True
        if self.kept in heard_s and self.is_mixed(now_s):
            self.skipped, self._mixed_s = frame_id, now_s
            return False
        if self.kept in heard_s and frame_id in heard_s:  # it is back, so it was not renamed
            self.skipped, self._mixed_s = self.kept, now_s
        elif self.kept not in heard_s:
            self._mixed_s = -math.inf
        self.kept = frame_id
        return True

    def is_mixed(self, now_s: float) -> bool:
        return now_s - self._mixed_s < _LIVE_S


class FrameTimes:
    """Times frames by their arrival until their stamps first move, since the tracker could only guess the rate."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None  # stamp, arrival
        self._is_stamped = False

    def time_of(self, stamp_s: float, arrival_s: float) -> float:
        first_stamp_s, first_arrival_s = self._first = self._first or (stamp_s, arrival_s)
        self._is_stamped |= stamp_s != first_stamp_s
        return stamp_s if self._is_stamped else stamp_s + (arrival_s - first_arrival_s)
