"""The node's view of TF."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.time import Time

from hmp_ros.errors import InputError
from hmp_ros.world.tracks import Floats
from hmp_ros.world.transforms import SECOND_NS, matrix_of


class Transforms:
    """One listener for all cameras. It starts when first asked: /tf is busy, and tracking in 2D needs none of it."""

    def __init__(self, node: Node, after_message: Callable[[], None]) -> None:
        self._node, self._after_message = node, after_message
        self._tf2: Any = None
        self._buffer: Any = None
        self._listener: Any = None
        self._wanted = False
        self._failure = "TF has only just been subscribed to"
        self._subscribe: Any = node.create_guard_condition(self._listen)

    def start(self) -> None:
        """May be called from any thread: the executor does the subscribing."""
        if not self._wanted:
            self._wanted = True
            self._subscribe.trigger()

    def lookup(self, target: str, source: str, time_ns: int) -> Floats:
        self.start()
        if self._buffer is None:
            raise InputError(self._failure)
        try:
            stamped = self._buffer.lookup_transform_core(target, source, Time(nanoseconds=max(time_ns, 0)))
        except self._tf2.TransformException as error:
            raise InputError(str(error).strip()) from None
        return matrix_of(stamped.transform)

    def note_stamps(self, previous_ns: int, now_ns: int) -> None:
        """After a jump back, as when a bag loops, tf2 would refuse every new transform as old data."""
        if self._buffer is not None and now_ns < previous_ns - SECOND_NS:
            self._buffer.clear()

    def close(self) -> None:
        self._node.destroy_guard_condition(self._subscribe)
        if self._listener is not None:
            self._listener.unregister()

    def _listen(self) -> None:
        try:
            import tf2_ros
        except ImportError:
            self._failure = "tf2_ros is not installed: install the package tf2_ros_py"
            return
        after_message = self._after_message

        class Listener(tf2_ros.TransformListener):  # type: ignore[misc]
            def callback(self, data: Any) -> None:
                super().callback(data)
                after_message()

        self._tf2, buffer = tf2_ros, tf2_ros.Buffer()
        self._listener, self._buffer = Listener(buffer, self._node), buffer
