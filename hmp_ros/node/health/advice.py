"""What to change when a camera's frames do not arrive. The node and `hmp doctor` give the same advice."""

from rclpy.node import Node

from hmp_ros.messages.types import COMPRESSED_IMAGE, DETECTIONS, IMAGE
from hmp_ros.node.inputs.inlet import Candidate, Inlet

LARGE_FRAMES_FIX = (
    "make the camera reliable, use its compressed topic, or start it with "
    "FASTRTPS_DEFAULT_PROFILES_FILE set to hmp_ros's config/fastdds_large_images.xml"
)
STAMPS_STAND_STILL = "The stamps do not advance, so speeds and durations are rough: have the camera set them"
_LISTED_NAMES = 8


def image_candidates(transport: str, topic: str = "image") -> list[Candidate]:
    raw = [(topic, IMAGE)] * (transport != "compressed")
    # The last: the user named the compressed topic itself.
    return raw + [(f"{topic}/compressed", COMPRESSED_IMAGE), (topic, COMPRESSED_IMAGE)] * (transport != "raw")


def crowding_advice(inlet: Inlet) -> str:
    names = ", ".join(sorted(set(inlet.publishers))[:_LISTED_NAMES])
    return f"{inlet.topic} has {len(inlet.publishers)} publishers ({names}): give each camera a topic of its own"


def silence_advice(node: Node, inlet: Inlet) -> str:
    if inlet.published:
        if inlet.best_effort:
            return f"{inlet.topic} is best-effort and nothing arrives. If the camera is running, {LARGE_FRAMES_FIX}"
        if inlet.reliability == "reliable":
            return f"Nothing arrives on {inlet.topic}. If the camera is best-effort, set image.reliability to auto"
        return f"{inlet.topic} has a publisher, but nothing arrives: check that it is running"
    is_detections = inlet.candidates[0][1] == DETECTIONS
    name, types = ("detections", {DETECTIONS}) if is_detections else ("image", {IMAGE, COMPRESSED_IMAGE})
    others = [
        topic
        for topic, its_types in node.get_topic_names_and_types()
        if types.intersection(its_types) and not topic.endswith(("/image_annotated", "/tracks"))
        if node.count_publishers(topic)
    ]
    if not others:
        return f"Nothing publishes {inlet.topic}, nor any topic like it: check its source and ROS_DOMAIN_ID"
    if any(topic.removesuffix("/compressed") == inlet.topic.removesuffix("/compressed") for topic in others):
        return f"Nothing publishes {inlet.topic} in the form that image.transport asks for: set that to auto"
    listed = ", ".join(sorted(others)[:_LISTED_NAMES])
    return f"Nothing publishes {inlet.topic}. Published: {listed}. Name one with {name}:=TOPIC"
