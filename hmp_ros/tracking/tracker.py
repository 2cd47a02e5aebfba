"""The tracker's public face."""

import numpy as np
from numpy.typing import ArrayLike

from hmp_ros.config import Config
from hmp_ros.tracking import inputs, steps
from hmp_ros.tracking.clock import Clock
from hmp_ros.tracking.identity.ids import IdSource
from hmp_ros.tracking.papers.guidance import Guidance
from hmp_ros.tracking.papers.tcei import CueCache
from hmp_ros.tracking.state import NONE, Floats, Indices, Vectors, settings_table
from hmp_ros.tracking.store import Store
from hmp_ros.tracking.tracks import Tracks

_NO_VECTORS: Vectors = np.zeros((0, 0), np.float32)


class Tracker:
    """Gives stable IDs to one camera's detections. Call it from one thread at a time.

    >>> tracker = Tracker()
    >>> tracker.update([[10, 20, 50, 120]], [0.9], stamp=0.0).ids.tolist()
    [1]
    >>> tracker.update([[300, 20, 340, 120], [13, 20, 53, 120]], [0.3, 0.9], stamp=0.1).detection_indices.tolist()
    [1]

    Trackers that share an `id_source` never give the same ID. `experience` is another tracker's TCEI cache.
    """

    def __init__(
        self, config: Config | None = None, *, id_source: IdSource | None = None, experience: CueCache | None = None
    ) -> None:
        self._config = config or Config()
        self._settings = settings_table(self._config)
        self._ids = id_source or IdSource()
        self.experience = CueCache() if experience is None else experience
        self.reset()

    @property
    def config(self) -> Config:
        return self._config

    @property
    def time_s(self) -> float:
        """The last frame's time since the last reset. It never goes back, whatever the stamps do."""
        return float(self._store.scene["now_s"][0])

    @property
    def counts(self) -> dict[str, int]:
        """Prototypes spawned, Stage 2 matches and revivals since the last reset."""
        return {name: int(self._store.scene[name][0]) for name in ("spawns", "recoveries", "revivals")}

    def reset(self) -> None:
        """Forgets every track and what was learned of the scene. IDs go on counting."""
        self._clock, self._store, self._guidance = Clock(), Store(self._config.memory), Guidance(self.experience)
        self._rows_in_use = 0
        self._wanted_count: int | None = None

    def configure(self, config: Config) -> None:
        """Changes the settings between two frames. Tracks keep their IDs."""
        self._config, self._settings = config, settings_table(config)
        self._store.resize_memory(config.memory)

    def pin(self, track_id: int | None) -> None:
        """Keeps one identity revivable for as long as it is pinned, whatever the limits on time and count."""
        self._store.scene["pinned_id"] = NONE if track_id is None else track_id

    def forget_appearance(self, dimensions: int = 0) -> None:
        """For another embedder. Tracks in view keep their IDs. A change of size is noticed without this call."""
        self._store.forget_appearance(dimensions)
        self._guidance = Guidance(self.experience)

    def update(
        self,
        boxes: ArrayLike | None,
        scores: ArrayLike | None,
        stamp: float,
        class_ids: ArrayLike | None = None,
        embeddings: ArrayLike | None = None,
        camera_motion: ArrayLike | None = None,
        image_size: tuple[int, int] | None = None,
    ) -> Tracks:
        """Takes one frame and returns the tracks to publish for it.

        `boxes` are N x 4 pixels (x1 y1 x2 y2) and `stamp` is in seconds. `embeddings` are N x D; without them it
        tracks by motion. `camera_motion` is 2 x 3, from the previous frame to this one. `image_size` is width, height.
        """
        detections = inputs.checked_detections(boxes, scores, class_ids)
        vectors = inputs.checked_embeddings(embeddings, len(detections[0]))
        wanted = self._begin(*detections, stamp, camera_motion, image_size)
        if vectors is None:
            return self._finish(_NO_VECTORS)
        return self._finish(np.ascontiguousarray(vectors.take(wanted, axis=0), np.float32))

    def begin(
        self,
        boxes: ArrayLike | None,
        scores: ArrayLike | None,
        stamp: float,
        class_ids: ArrayLike | None = None,
        camera_motion: ArrayLike | None = None,
        image_size: tuple[int, int] | None = None,
    ) -> Indices:
        """The first half of `update`: returns the rows of `boxes` whose embeddings `finish` needs."""
        return self._begin(*inputs.checked_detections(boxes, scores, class_ids), stamp, camera_motion, image_size)

    def finish(self, embeddings: ArrayLike | None = None) -> Tracks:
        """The second half of `update`: takes the embeddings of the wanted rows, in their order."""
        if self._wanted_count is None:
            raise RuntimeError("finish() must follow begin()")
        vectors = inputs.checked_embeddings(embeddings, self._wanted_count)
        return self._finish(_NO_VECTORS if vectors is None else np.array(vectors, np.float32, order="C"))

    def hidden(self) -> Tracks:
        """The tracks that the last frame left out and that are still predicted."""
        return self._report(0, True)

    def _begin(
        self,
        boxes: Floats,
        scores: Floats,
        class_ids: Indices,
        stamp: float,
        camera_motion: ArrayLike | None,
        image_size: tuple[int, int] | None,
    ) -> Indices:
        view = inputs.checked_camera_motion(camera_motion), *inputs.checked_image_size(image_size)
        step_s, timing_error_s, restarts, is_stray = self._clock.step_to(inputs.checked_stamp(stamp))
        if is_stray:
            boxes = boxes[:0]
        store = self._store
        if (rows := self._rows_in_use + len(boxes)) > len(store.tracks):
            store.grow_to(rows)
        tables = store.tracks, store.detections, store.pairs, store.scene, self._settings
        wanted = steps.prepare(*tables, boxes, scores, class_ids, *view, step_s, timing_error_s, restarts)
        self._wanted_count = len(wanted)
        return wanted

    def _finish(self, vectors: Vectors) -> Tracks:
        self._wanted_count, store = None, self._store
        if len(vectors) and vectors.shape[1] != store.prototypes.shape[2]:
            self.forget_appearance(vectors.shape[1])
        tables = store.tracks, store.detections, store.pairs, store.scene, self._settings
        steps.weigh(*tables, store.prototypes, store.queues, vectors)
        if self._config.tcei.enabled:
            pairs = store.pairs[: store.scene["pair_count"][0]]
            self._guidance.reweigh(store.tracks, store.detections, pairs, vectors, self._config.tcei)
        confirmed, self._rows_in_use = steps.match(*tables, store.prototypes, store.queues, vectors)
        return self._report(self._ids.take(confirmed) if confirmed else 0, False)

    def _report(self, first_new_id: int, hidden: bool) -> Tracks:
        store = self._store
        return Tracks(*steps.report(store.tracks, store.detections, store.scene, self._settings, first_new_id, hidden))


def compile_kernels() -> None:
    """Compiles the tracker, or loads it from the cache, so that the first real frame does not wait."""
    Tracker().update(None, None, stamp=0.0)
