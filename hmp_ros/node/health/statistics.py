"""Counts what happens to a camera's frames."""

from collections import Counter, deque
from collections.abc import Mapping
from threading import Lock
from time import monotonic

import numpy as np

from hmp_ros.errors import InputError
from hmp_ros.node.health.problems import Problem, describe, log_traceback

LASTING_FAILURES = 5  # in a row
RECENT_S = 5.0
_COUNTS = ("received", "processed", "dropped", "rate_limited", "of_other_cameras", "broken", "failed")


class FrameStatistics:
    """Written by the executor and the worker, read for each report."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._counts = Counter(dict.fromkeys(_COUNTS, 0))
        self._history = deque([(monotonic(), self._counts.copy())])
        self._latencies_ms: deque[float] = deque(maxlen=300)
        self._latest: dict[str, str] = {}
        self._failure, self._failed_at, self._failures_in_a_row = "", -np.inf, 0

    def count(self, name: str) -> None:
        with self._lock:
            self._counts[name] += 1

    def processed(self, latency_s: float, tracks: int, stage_ms: Mapping[str, float]) -> None:
        with self._lock:
            self._counts["processed"] += 1
            self._latencies_ms.append(1e3 * latency_s)
            self._latest = {"tracks": str(tracks)} | {f"{stage}_ms": f"{ms:.2f}" for stage, ms in stage_ms.items()}
            self._failures_in_a_row = 0

    def skipped(self, error: Exception) -> None:
        """A frame was lost to a broken message or to a failure of ours."""
        log_traceback(error)
        with self._lock:
            self._counts["broken" if isinstance(error, InputError) else "failed"] += 1
            self._failure, self._failed_at = describe(error), monotonic()
            self._failures_in_a_row += 1

    def problems(self) -> list[Problem]:
        with self._lock:
            if self._failures_in_a_row >= LASTING_FAILURES:
                return [Problem(f"Every frame fails: {self._failure}", is_error=True)]
            return [Problem(f"Skipped a frame: {self._failure}")] * (monotonic() - self._failed_at < RECENT_S)

    def values(self) -> dict[str, str]:
        with self._lock:
            now, counts, latencies = monotonic(), self._counts.copy(), list(self._latencies_ms)
            while len(self._history) > 1 and now - self._history[0][0] > RECENT_S:
                self._history.popleft()
            since, earlier = self._history[0]
            self._history.append((now, counts))
        values = {
            f"{label}_rate_hz": f"{(counts[name] - earlier[name]) / (now - since):.1f}"
            for label, name in (("input", "received"), ("output", "processed"))
        }
        if latencies:
            values |= {f"latency_p{rank}_ms": f"{np.percentile(latencies, rank):.1f}" for rank in (50, 99)}
        return values | {f"frames_{name}": str(count) for name, count in counts.items()} | self._latest
