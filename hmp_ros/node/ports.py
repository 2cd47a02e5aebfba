"""One camera's topics and services. Messages cross rclpy as bytes, which spares every copy but one."""

from collections.abc import Callable, Sequence
from importlib import import_module
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import SubscriptionEventCallbacks  # both classes' own module differs in Humble

from hmp_ros.messages.types import Message, deserialize, serialize
from hmp_ros.node.health import Problem, ProblemLog, describe, log_traceback

Candidate = tuple[str, str]  # topic, type
_TRANSPORTS = ("compressed", "compressedDepth")


def ros_type(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    return getattr(import_module(f"{package}.{kind}"), name)


class Outlet:
    """A publisher."""

    def __init__(self, node: Node, topic: str, type_name: str, depth: int) -> None:
        overrides = QoSOverridingOptions.with_default_policies()
        # The executor goes through every event handler on every wake: for eight cameras, half a core.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self.publisher = node.create_publisher(
            ros_type(type_name), topic, depth, qos_overriding_options=overrides, event_callbacks=events
        )

    @property
    def listened(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    def publish(self, message: Message) -> None:
        self.publisher.publish(serialize(message))


class Inlet:
    """A subscription to the first candidate that is published, with the QoS of its publishers.

    A reliable reader gets nothing from a best-effort camera, and a best-effort reader loses most large frames.
    """

    def __init__(
        self, node: Node, candidates: Sequence[Candidate], callback: Callable[[Message], None], depth: int
    ) -> None:
        self.candidates = candidates
        self.reliability = "auto"
        self.chosen: Candidate | None = None
        self.publishers: list[str] = []  # the node of each one on the chosen topic
        self.counts_losses = False
        self.lost = 0  # messages that the middleware knows it missed
        self.received_at = 0.0  # monotonic seconds
        self.on_broken: Callable[[Exception], None] = self._log_broken
        self._log = ProblemLog("")
        self._node, self._callback, self._depth = node, callback, depth
        self._qos = QoSProfile(depth=depth)
        self._subscriptions: dict[Candidate, Any] = {}

    @property
    def published(self) -> bool:
        return self.chosen is not None

    @property
    def topic(self) -> str:
        return (self.chosen or self.candidates[0])[0]

    @property
    def best_effort(self) -> bool:
        return bool(self._qos.reliability == ReliabilityPolicy.BEST_EFFORT)

    def connect(self) -> None:
        """Follows the publishers that exist now."""
        self.chosen, publishers = self._published_candidate()
        self.publishers = [f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in publishers]
        if self.chosen:
            wanted, qos = [self.chosen], self._matching_qos([each.qos_profile for each in publishers])
        else:
            # Listen everywhere, so that a camera's first frames arrive. A topic can have only one type.
            wanted, qos = list(dict(reversed(self.candidates)).items()), self._matching_qos([])
        for candidate in list(self._subscriptions):
            if candidate not in wanted or qos != self._qos:
                self._node.destroy_subscription(self._subscriptions.pop(candidate))
        self._qos = qos
        for candidate in wanted:
            if candidate not in self._subscriptions:
                self._subscriptions[candidate] = self._subscribe(candidate)

    def disconnect(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])
        self.chosen, self.publishers = None, []

    def _log_broken(self, error: Exception) -> None:
        log_traceback(error)
        self._log.report([Problem(f"Skipped a message on {self.topic}: {describe(error)}")])

    def _published_candidate(self) -> tuple[Candidate | None, list[Any]]:
        for topic, type_name in self.candidates:
            publishers = self._node.get_publishers_info_by_topic(topic)
            if matching := [publisher for publisher in publishers if publisher.topic_type == type_name]:
                return (topic, type_name), matching
        return None, []

    def _matching_qos(self, offers: list[QoSProfile]) -> QoSProfile:
        qos = QoSProfile(depth=self._depth)
        lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        if self.reliability == "best_effort" or (self.reliability == "auto" and lossy):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        elif offers and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos

    def _subscribe(self, candidate: Candidate) -> Any:
        topic, type_name = candidate

        def receive(data: bytes) -> None:
            if self.chosen is None:
                self.chosen = self._published_candidate()[0]
            if self.chosen not in (candidate, None):
                return
            self.received_at = monotonic()
            try:
                self._callback(deserialize(data, type_name))
            except Exception as error:  # whatever a publisher sends must not end the node
                self.on_broken(error)

        def count_lost(event: Any) -> None:
            self.lost += event.total_count_change

        events = SubscriptionEventCallbacks(
            message_lost=count_lost if self.counts_losses else None, use_default_callbacks=False
        )
        return self._node.create_subscription(
            ros_type(type_name), topic, receive, self._qos, event_callbacks=events, raw=True
        )


class Ports:
    """Makes topics and services in a camera's namespace, and owns them."""

    def __init__(self, node: Node, namespace: str) -> None:
        self.node = node
        self._prefix = f"{namespace}/" if namespace else ""
        self._outlets: list[Outlet] = []
        self.inlets: list[Inlet] = []
        self._services: list[Any] = []
        self.after_message: Callable[[], None] = lambda: None

    def publisher(self, topic: str, type_name: str, depth: int = 10) -> Outlet:
        self._outlets.append(Outlet(self.node, self._prefix + topic, type_name, depth))
        return self._outlets[-1]

    def subscription(
        self, candidates: Sequence[Candidate], callback: Callable[[Message], None], depth: int = 1
    ) -> Inlet:
        """It listens only between `connect` and `disconnect`."""

        def receive(message: Message) -> None:
            callback(message)
            self.after_message()

        self.inlets.append(Inlet(self.node, self.resolved(candidates), receive, depth))
        return self.inlets[-1]

    def service(self, name: str, service_type: Any, callback: Callable[[Any, Any], Any]) -> None:
        self._services.append(self.node.create_service(service_type, self._prefix + name, callback))

    def resolved(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [(self._resolve(self._prefix + topic), type_name) for topic, type_name in candidates]

    def connect(self) -> None:
        for inlet in self.inlets:
            inlet.connect()

    def disconnect(self) -> None:
        for inlet in self.inlets:
            inlet.disconnect()

    def destroy(self) -> None:
        self.disconnect()
        for outlet in self._outlets:
            self.node.destroy_publisher(outlet.publisher)
        for service in self._services:
            self.node.destroy_service(service)

    def _resolve(self, topic: str) -> str:
        """As in image_transport, `image/compressed` follows a remap of `image`, unless it has one of its own."""
        base, _, transport = topic.rpartition("/")
        resolved: str = self.node.resolve_topic_name(topic)
        if transport in _TRANSPORTS and resolved == self.node.resolve_topic_name(topic, only_expand=True):
            return f"{self._resolve(base)}/{transport}"
        return resolved
