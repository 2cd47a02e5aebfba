"""A publisher. Messages cross rclpy as bytes, which spares every copy but one."""

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks  # its own module differs in Humble
from rclpy.qos_overriding_options import QoSOverridingOptions

from hmp_ros.messages.types import Message, serialize
from hmp_ros.node.ros_types import ros_type


class Outlet:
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
