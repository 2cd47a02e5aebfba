"""A subscription that follows its publishers. Messages cross rclpy as bytes, and are read in place."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks  # its own module differs in Humble

from hmp_ros.messages.types import Message, deserialize
from hmp_ros.node.health.problems import Problem, ProblemLog, describe, log_traceback
from hmp_ros.node.ros_types import ros_type

Candidate = tuple[str, str]  # topic, type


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
