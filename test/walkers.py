"""Generated people for the tracker's tests."""

from dataclasses import dataclass

import numpy as np

from hmp_ros import Config, Tracker

SIZE = 1280, 720


def look(seed, dimensions=64):
    vector = np.random.default_rng(seed).normal(size=dimensions)
    return vector / np.linalg.norm(vector)


@dataclass
class Walker:
    x: float
    y: float = 200
    speed: float = 0  # pixels a second
    seed: int = 0
    score: float = 0.9
    class_id: int = 0

    def box(self, seconds):
        x = self.x + self.speed * seconds
        return [x, self.y, x + 50, self.y + 140]


def bystanders(count):
    return [Walker(100 + 90 * index, y=500, seed=50 + index) for index in range(count)]


class Stage:
    """Plays walkers into a tracker, with noise on boxes and embeddings."""

    def __init__(self, settings=None, rate=15, embed=lambda vector: vector, tracker=None, **tracker_options):
        self.events = []
        self.tracker = tracker or Tracker(Config().updated(settings or {}), **tracker_options)
        self.rate, self.embed, self.now = rate, embed, 100.0
        self.random = np.random.default_rng(0)

    def frame(self, walkers, seconds=0.0, **overrides):
        boxes = np.reshape([w.box(seconds) for w in walkers], (-1, 4)) + self.random.normal(0, 0.7, (len(walkers), 4))
        vectors = self.embed and [self.embed(look(w.seed) + self.random.normal(0, 0.04, 64)) for w in walkers]
        self.now += 1 / self.rate
        arguments = {"stamp": self.now, "class_ids": [w.class_id for w in walkers], "embeddings": vectors}
        tracks = self.tracker.update(boxes, [w.score for w in walkers], **arguments | {"image_size": SIZE} | overrides)
        self.events += self.tracker.events
        return tracks

    def play(self, seconds, *walkers):
        """For each walker, the IDs that it was given, in order."""
        given = [[] for _ in walkers]
        for index in range(round(seconds * self.rate)):
            self.last = self.frame(walkers, index / self.rate)
            for track_id, row in zip(self.last.ids.tolist(), self.last.detection_indices, strict=True):
                if track_id not in given[row]:
                    given[row].append(track_id)
        return given
