"""One camera's calibration, depth and TF."""

import time

from hmp_ros.config import Config
from hmp_ros.messages.types import COMPRESSED_IMAGE, IMAGE, Message
from hmp_ros.node.inputs.transforms import Transforms
from hmp_ros.node.ports import Ports
from hmp_ros.vision.images import decode_depth
from hmp_ros.world import Geometry, GeometrySource
from hmp_ros.world.transforms import stamp_ns

_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_POLL_S = 0.003
_DEPTH_QUEUE = 5


class GeometryInputs:
    """`configure` and `at` run on the worker's thread."""

    def __init__(self, ports: Ports, config: Config, transforms: Transforms) -> None:
        self._transforms = transforms
        self._source = GeometrySource(config, decode_depth, transforms.lookup)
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

    @property
    def depth_topic(self) -> str:
        return self._depth.topic

    def configure(self, config: Config) -> None:
        self._settings = config.world
        self._source.configure(config)
        if (config.world.frame or config.world.ground_frame) and not config.world.homography:
            self._transforms.start()

    def ready(self, header: Message) -> bool:
        return self._source.ready(header)

    def at(self, header: Message, *, wait: bool) -> Geometry | None:
        self._transforms.note_stamps(self._stamp_ns, stamp_ns(header))
        self._stamp_ns = stamp_ns(header)
        deadline = time.monotonic() + self._settings.max_wait
        while wait and not self.ready(header) and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return self._source.geometry(header)
