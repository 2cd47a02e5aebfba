"""One camera: its topics, its pipeline and its diagnostics."""

from functools import partial
from time import monotonic
from typing import Any
from uuid import UUID

from rclpy.node import Node
from std_srvs.srv import Trigger

from hmp_ros.config import Config
from hmp_ros.messages.detections import detections_from
from hmp_ros.messages.tracks import image_message, track_states_message, tracks_message
from hmp_ros.messages.types import DETECTIONS, IMAGE, TRACK_STATES
from hmp_ros.node.health import FrameStatistics, Problem
from hmp_ros.node.holding import Holding
from hmp_ros.node.inputs import Arrival, Inputs
from hmp_ros.node.ports import Ports
from hmp_ros.node.worker import Worker
from hmp_ros.node.world_link import WorldLinks
from hmp_ros.pipeline import Frame, FrameResult, Models, Pipeline
from hmp_ros.vision.arrays import Size, size_of
from hmp_ros.vision.drawing import draw_tracks
from hmp_ros.vision.images import decode_image
from hmp_ros.vision.levels import Levels


class Camera:
    def __init__(
        self,
        node: Node,
        name: str,
        pipeline: Pipeline,
        run_id: UUID,
        worker: "Worker[Camera, Arrival]",
        world_links: WorldLinks,
    ) -> None:
        self.pipeline, self._run_id, self._worker = pipeline, run_id, worker
        self.statistics = FrameStatistics()
        self.ports = Ports(node, name)
        self.world_link = world_links.link(self.ports, pipeline.config, pipeline.world)
        self._alone = len(pipeline.config.cameras) < 2
        self._holding = Holding(lambda header: self._alone or self.world_link.ready(header), self._offer)
        self._holding.max_wait_s = pipeline.config.world.max_wait
        self.ports.after_message = self.release_held
        self._inputs = Inputs(self.ports, pipeline.config, self.statistics, self._holding.add)
        self.image_size: Size | None = None
        self._levels = Levels()
        self._tracks = self.ports.publisher("tracks", DETECTIONS)
        self._track_states = self.ports.publisher("track_states", TRACK_STATES)
        self._annotated = self.ports.publisher("image_annotated", IMAGE, depth=2)
        self.ports.service("reset", Trigger, self.on_reset)

    # On the executor's thread.

    def restart(self) -> None:
        self._inputs.restart()
        self._holding.clear()

    def tick(self) -> None:
        """Follows publishers that come, go or change their QoS, and ends waits that have run out."""
        self.ports.connect()
        self._inputs.expire()
        self.release_held()

    def release_held(self) -> None:
        self._holding.release()

    def configure(self, config: Config, models: Models) -> None:
        def apply() -> None:
            self.pipeline.swap_models(models, config)
            self.world_link.configure(config)

        self._inputs.configure(config)
        self._holding.max_wait_s = config.world.max_wait
        self._worker.call(apply)

    def on_reset(self, _: Any, response: Any) -> Any:
        self._worker.call(self.pipeline.reset)
        self._worker.call(self.world_link.reset)
        response.success, response.message = True, "Every track is forgotten. New ones get new IDs."
        return response

    def health(self) -> tuple[list[Problem], dict[str, str]]:
        world_problems, world_values = self.world_link.diagnostics()
        warnings = map(Problem, (*self.pipeline.warnings, *world_problems))
        problems = [*self.statistics.problems(), *self._inputs.problems(), *warnings]
        return problems, self._inputs.values() | self.statistics.values() | world_values

    def _offer(self, arrival: Arrival) -> None:
        if self._worker.offer(self, arrival):
            self.statistics.count("dropped")

    # On the worker's threads.

    def decode(self, arrival: Arrival) -> Frame:
        image = None if arrival.image is None else decode_image(arrival.image, self._levels, arrival.time_s)
        detections = None if arrival.detections is None else detections_from(arrival.detections)
        self.image_size = None if image is None else size_of(image)
        geometry = partial(self.world_link.geometry, arrival.header, self.image_size, wait=self._alone)
        return Frame(arrival.time_s, image, detections, geometry)

    def publish(self, arrival: Arrival, result: FrameResult) -> None:
        states = track_states_message(result, arrival.header, self._run_id)  # first: a woken listener may take our core
        self._tracks.publish(tracks_message(result, arrival.header))
        self._track_states.publish(states)
        self.statistics.processed(monotonic() - arrival.received_at, len(result.tracks), result.stage_ms)
        self.world_link.publish(result, arrival.header)

    def publish_picture(self, arrival: Arrival, result: FrameResult) -> None:
        if result.frame.image is not None and self._annotated.listened:
            picture = draw_tracks(result.frame.image, result.tracks, result.class_names, result.hidden)
            self._annotated.publish(image_message(picture, arrival.header))
