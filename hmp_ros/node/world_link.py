"""One camera's metric side in ROS: calibration, depth and TF in; 3D topics and the choice of a target out."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.node import Node

from hmp_ros.config import Config
from hmp_ros.errors import InputError
from hmp_ros.messages.types import COMPRESSED_IMAGE, IMAGE, Message, make
from hmp_ros.messages.world import WORLD_TOPICS, world_message
from hmp_ros.messages.world_markers import no_markers
from hmp_ros.node.ports import Ports, ros_type
from hmp_ros.node.world_transforms import Transforms
from hmp_ros.pipeline import FrameResult
from hmp_ros.vision.images import decode_depth
from hmp_ros.world import Geometry, GeometrySource, Source, WorldTracker, WorldTracks
from hmp_ros.world.transforms import stamp_ns

_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_POLL_S = 0.003
_DEPTH_QUEUE = 5


class WorldLinks:
    """What the cameras of one node share."""

    def __init__(self, node: Node, after_transforms: Callable[[], None]) -> None:
        self._transforms = Transforms(node, after_transforms)

    def link(self, ports: Ports, config: Config, world: WorldTracker) -> "WorldLink":
        return WorldLink(ports, config, world, self._transforms)

    def close(self) -> None:
        self._transforms.close()


class WorldLink:
    """`geometry`, `publish`, `configure` and `reset` run on the worker's thread, and the rest on the executor's."""

    def __init__(self, ports: Ports, config: Config, world: WorldTracker, transforms: Transforms) -> None:
        self._world, self._transforms = world, transforms
        self._source = GeometrySource(config, decode_depth, transforms.lookup)
        self._latest: WorldTracks | None = None
        self._has_published = False
        self._problems: Sequence[str] = ()  # the newest since the last report, so that a brief one is not missed
        self._stamp_ns = 0
        self.configure(config)
        info = ports.subscription([("camera_info", _CAMERA_INFO)], self._source.add_camera_info)
        depth_info = ports.subscription([("depth/camera_info", _CAMERA_INFO)], self._source.add_depth_info)
        self._depth = ports.subscription(
            [("depth", IMAGE), ("depth/compressedDepth", COMPRESSED_IMAGE)], self._source.add_depth, _DEPTH_QUEUE
        )
        # By REP 118, depth's calibration lies beside it, wherever it is remapped to.
        beside_depth = f"{self._depth.topic.removesuffix('/compressedDepth').rpartition('/')[0]}/camera_info"
        if beside_depth not in (info.topic, depth_info.topic):
            depth_info.candidates = [*depth_info.candidates, (beside_depth, _CAMERA_INFO)]
        self._outlets = {topic: ports.publisher(topic, type_name) for topic, type_name in WORLD_TOPICS.items()}
        ports.service("select_target", ros_type("hmp_ros/srv/SelectTarget"), self._select_target)

    def configure(self, config: Config) -> None:
        self._settings = config.world
        self._source.configure(config)
        if (config.world.frame or config.world.ground_frame) and not config.world.homography:
            self._transforms.start()

    def reset(self) -> None:
        self._latest, self._problems = None, ()

    def ready(self, header: Message) -> bool:
        return self._source.ready(header)

    def geometry(self, header: Message, image_size: tuple[int, int] | None, wait: bool = True) -> Geometry | None:
        self._transforms.note_stamps(self._stamp_ns, stamp_ns(header))
        self._stamp_ns = stamp_ns(header)
        deadline = time.monotonic() + self._settings.max_wait
        while wait and not self.ready(header) and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return self._source.geometry(header)

    def publish(self, result: FrameResult, header: Message) -> None:
        self._latest, self._has_published = result.world, True
        if result.world is not None:
            self._problems = result.world.problems or self._problems
            for topic, outlet in self._outlets.items():
                if outlet.listened and (message := world_message(topic, result, header, self._settings)):
                    outlet.publish(message)

    def diagnostics(self) -> tuple[Sequence[str], dict[str, str]]:
        world, problems, self._problems = self._latest, self._problems, ()
        wanted = self._has_published and any(outlet.listened for outlet in self._outlets.values())
        if world is None:
            return ["The 3D topics need a calibrated camera_info, or world.homography"] if wanted else [], {}
        if wanted and world.unplaced and not world.problems:
            fix = f"publish depth on {self._depth.topic}, or set world.frame or world.camera_height"
            problems = [*problems, f"Someone in view has a bearing only: {fix}"]
        counts = np.bincount(world.sources[world.seen], minlength=len(Source))
        following = "lost" if world.target_row is None else "in view"
        return problems or world.problems, {
            "world frame": world.frame_id,
            "positions": ", ".join(f"{counts[source]} {source.name.lower()}" for source in Source if counts[source]),
            "target": "none" if world.target_id is None else f"{world.target_id}, {following}",
        }

    def close(self) -> None:
        if self._latest is not None:
            self._outlets["markers"].publish(no_markers(make("std_msgs/msg/Header", frame_id=self._latest.frame_id)))

    def _select_target(self, request: Any, response: Any) -> Any:
        try:
            if request.id == request.NEAREST:
                self._world.follow_nearest()
            else:
                self._world.follow(None if request.id == request.NOBODY else request.id)
            response.success = True
        except InputError as error:
            response.message = str(error)
        response.id = request.NOBODY if self._world.target_id is None else self._world.target_id
        return response
