"""The arrays that hold one tracker's state, and their growth."""

import numpy as np

from hmp_ros.config.tracking import MemoryConfig
from hmp_ros.tracking.association.candidates import PAIRS_PER_TRACK
from hmp_ros.tracking.state import NONE, Detection, Pair, Scene, Track, Vectors, table


class Store:
    def __init__(self, memory: MemoryConfig) -> None:
        self.scene = table(Scene, 1)
        self.scene["pinned_id"] = NONE
        self.tracks, self.detections, self.pairs = table(Track, 0), table(Detection, 0), table(Pair, 0)
        self.prototypes: Vectors = np.zeros((0, memory.max_prototypes, 0), np.float32)  # track, slot, dimension
        self.queues: Vectors = np.zeros((0, memory.queue_length, 0), np.float32)

    def grow_to(self, rows: int) -> None:
        """Makes room for that many tracks or detections, and some to spare."""
        rows += rows // 2 + 16
        tracks, self.tracks = self.tracks, table(Track, rows)
        self.tracks[: len(tracks)] = tracks
        self.detections, self.pairs = table(Detection, rows), table(Pair, rows * PAIRS_PER_TRACK)
        self.prototypes = _resized(self.prototypes, rows, self.prototypes.shape[1])
        self.queues = _resized(self.queues, rows, self.queues.shape[1])

    def resize_memory(self, memory: MemoryConfig) -> None:
        """Prototypes beyond a smaller bank are dropped, and a queue of another length starts empty."""
        if memory.max_prototypes != self.prototypes.shape[1]:
            self.prototypes = _resized(self.prototypes, len(self.tracks), memory.max_prototypes)
            self.tracks["prototype_count"] = np.minimum(self.tracks["prototype_count"], memory.max_prototypes)
        if memory.queue_length != self.queues.shape[1]:
            self.queues = _resized(self.queues, len(self.tracks), memory.queue_length)
            self.tracks["queue_count"] = 0

    def forget_appearance(self, dimensions: int) -> None:
        self.prototypes = np.zeros((*self.prototypes.shape[:2], dimensions), np.float32)
        self.queues = np.zeros((*self.queues.shape[:2], dimensions), np.float32)
        self.tracks[["prototype_count", "queue_count", "doubt", "stranger_samples"]] = 0
        self.tracks["embedded_s"] = -np.inf
        self.scene[["own_samples", "stranger_samples", "stranger_distance", "stranger_variance"]] = 0
        self.scene["compared_identities"] = 0


def _resized(entries: Vectors, rows: int, slots: int) -> Vectors:
    resized = np.zeros((rows, slots, entries.shape[2]), np.float32)
    resized[: len(entries), : entries.shape[1]] = entries[:, :slots]
    return resized
