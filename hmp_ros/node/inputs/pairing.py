"""Finds the image that another node's detections belong to."""

from collections import deque
from collections.abc import Callable
from time import monotonic

from hmp_ros.messages.detections import SAME_STAMP_S
from hmp_ros.messages.types import Message, stamp_seconds

IMAGE_WAIT_S = 0.2
KEPT_IMAGES = 120
KEPT_BYTES = 256 * 2**20


class Pairing:
    """Delivers each detections message once, in order: with its image, or without if that does not come."""

    def __init__(self, deliver: Callable[[Message | None, Message], None]) -> None:
        self._deliver = deliver
        self._images: deque[Message] = deque()
        self._waiting: tuple[Message, float] | None = None

    def add_image(self, image: Message) -> None:
        self._images.append(image)
        while len(self._images) > min(KEPT_IMAGES, max(KEPT_BYTES // max(len(image.data), 1), 1)):
            self._images.popleft()
        if self._waiting and stamp_seconds(image.header) > stamp_seconds(self._waiting[0].header) - SAME_STAMP_S:
            self._release()

    def add_detections(self, detections: Message, *, images_expected: bool) -> None:
        self._release()
        self._waiting = detections, monotonic() + IMAGE_WAIT_S
        stamp = stamp_seconds(detections.header)
        if not images_expected or (self._images and stamp_seconds(self._images[-1].header) > stamp - SAME_STAMP_S):
            self._release()

    def expire(self) -> None:
        if self._waiting and monotonic() > self._waiting[1]:
            self._release()

    def clear(self) -> None:
        self._images.clear()
        self._waiting = None

    def _release(self) -> None:
        if self._waiting:
            (detections, _), self._waiting = self._waiting, None
            self._deliver(self._take_image(stamp_seconds(detections.header)), detections)

    def _take_image(self, stamp: float) -> Message | None:
        for index in reversed(range(len(self._images))):
            if abs(stamp_seconds(self._images[index].header) - stamp) <= SAME_STAMP_S:
                return [self._images.popleft() for _ in range(index + 1)][-1]
        return None
