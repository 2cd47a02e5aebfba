"""Listens to a camera for `hmp doctor`."""

from time import monotonic

import numpy as np
import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.validate_topic_name import validate_topic_name

from hmp_ros.errors import InputError
from hmp_ros.messages.types import Message, stamp_seconds
from hmp_ros.node.health.advice import LARGE_FRAMES_FIX, STAMPS_STAND_STILL, image_candidates, silence_advice
from hmp_ros.node.health.problems import Finding, Problem
from hmp_ros.node.inputs.inlet import Inlet
from hmp_ros.node.ports import Ports
from hmp_ros.vision.arrays import Floats, size_of
from hmp_ros.vision.images import decode_image

DISCOVERY_S = 7.0  # Fast DDS repeats a lost announcement after three seconds
SLOW_HZ = 2.0
LOSS_SHARE = 0.05
CLOCK_OFFSET_S = 1.0


def probe_camera(topic: str, seconds: float) -> list[Finding]:
    """Subscribes as the node would, and reports what came."""
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException:
        raise InputError(f"'{topic}' is not a topic name, such as /camera/image_raw") from None
    context = Context()
    rclpy.init(args=[], context=context)
    node = rclpy.create_node("hmp_doctor", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    times: list[tuple[float, float]] = []  # stamp, receipt
    latest: dict[str, Message] = {}

    def note(image: Message) -> None:
        times.append((stamp_seconds(image.header), node.get_clock().now().nanoseconds / 1e9))
        latest["image"] = image

    inlet = Ports(node, "").subscription(image_candidates("auto", topic), note, depth=10)
    inlet.counts_losses = True
    try:
        deadline, found = monotonic() + DISCOVERY_S, False
        while monotonic() < deadline:
            inlet.connect()
            if inlet.published and not found:
                deadline, found = monotonic() + seconds, True
            executor.spin_once(timeout_sec=0.05)
        if not times:
            return [Problem(silence_advice(node, inlet), is_error=True)]
        stamps, receipts = np.array(times).T
        return [_picture(inlet, latest["image"]), *_flow(inlet, stamps, receipts)]
    finally:
        node.destroy_node()
        rclpy.shutdown(context=context)


def _picture(inlet: Inlet, image: Message) -> Finding:
    try:
        width, height = size_of(decode_image(image))
    except InputError as error:
        return Problem(f"{inlet.topic}: {error}", is_error=True)
    encoding = image.encoding if hasattr(image, "encoding") else f"compressed '{image.format}'"
    qos = "best-effort" if inlet.best_effort else "reliable"
    return f"{inlet.topic}: {width}x{height} {encoding}, {len(image.data) / 1e6:.2f} MB a frame, {qos}"


def _flow(inlet: Inlet, stamps: Floats, receipts: Floats) -> list[Finding]:
    rate_hz = (len(receipts) - 1) / max(receipts[-1] - receipts[0], 1e-9)
    steps = np.diff(stamps)
    forward = steps[steps > 0]
    # Gaps in the stamps also show losses that the middleware does not report.
    gaps = int(np.maximum(np.round(forward / np.median(forward)) - 1, 0).sum()) if len(forward) else 0
    lost = max(inlet.lost, gaps)
    findings: list[Finding] = [f"{len(stamps)} frames at {rate_hz:.1f} Hz, {lost} lost"]
    if lost > LOSS_SHARE * (lost + len(stamps)):
        fix = LARGE_FRAMES_FIX if inlet.best_effort else "lower the camera's resolution or use its compressed topic"
        findings.append(Problem(f"{lost / (lost + len(stamps)):.0%} of the frames are lost: {fix}"))
    if rate_hz < SLOW_HZ:
        findings.append(Problem(f"Under {SLOW_HZ:g} Hz IDs suffer: raise the camera's rate"))
    if len(forward) < len(steps) / 2:
        findings.append(Problem(STAMPS_STAND_STILL))
    elif abs(offset_s := float(np.median(receipts - stamps))) > CLOCK_OFFSET_S:
        fix = "for a bag or a simulator set use_sim_time, else synchronise the clocks"
        findings.append(Problem(f"The stamps are {abs(offset_s):.1f} s from this computer's clock: {fix}"))
    return findings
