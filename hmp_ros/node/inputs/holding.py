"""In a rig, a frame waits here for its depth and TF, since waiting on the worker would hold up the other cameras."""

from collections import deque
from collections.abc import Callable
from time import monotonic

from hmp_ros.messages.types import Message
from hmp_ros.node.inputs.frames import Arrival


class Holding:
    def __init__(self, ready: Callable[[Message], bool], offer: Callable[[Arrival], None]) -> None:
        self.max_wait_s = 0.0
        self._ready, self._offer = ready, offer
        self._held: deque[Arrival] = deque()

    def add(self, arrival: Arrival) -> None:
        self._held.append(arrival)
        self.release()

    def release(self) -> None:
        held = self._held
        while held and (monotonic() - held[0].received_at >= self.max_wait_s or self._ready(held[0].header)):
            self._offer(held.popleft())

    def clear(self) -> None:
        self._held.clear()
