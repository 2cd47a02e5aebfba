"""Reliability-controlled writing (equations 14 and 18) and the frozen two stages (20 to 23), through the tracker."""

import math

import numpy as np
import pytest

from hmp_ros import Config, Tracker
from hmp_ros.tracking.association import stages as association
from hmp_ros.tracking.state import ACTIVE, NONE, Detection, Pair, Scene, Track, settings_table, table

RAW = {"appearance.calibrate": False, "appearance.refresh_s": 0.0, "appearance.max_doubt": 0.0}
BOX = [[100, 100, 150, 240]]


def at_distance(distance):
    return [[1 - distance, math.sqrt(1 - (1 - distance) ** 2)]]


def settled():
    tracker = Tracker(Config().updated(RAW | {"memory.weigh_support": False}))
    for index in range(3):
        tracker.update(BOX, [0.9], stamp=index / 30, embeddings=at_distance(0))
    return tracker, tracker._store


@pytest.mark.parametrize(("distance", "moves", "prototypes"), [(0.1, True, 1), (0.25, True, 2), (0.35, False, 1)])
def test_reliability_decides_what_is_written(distance, moves, prototypes):
    tracker, store = settled()
    tracker.update(BOX, [0.9], stamp=0.1, embeddings=at_distance(distance))
    assert (store.prototypes[0, 0, 1] > 0, store.tracks["prototype_count"][0]) == (moves, prototypes)
    assert store.tracks["queue_count"][0] == 3


def test_an_unreliable_match_stays_out_of_the_queue():
    tracker, store = settled()
    tracker.configure(tracker.config.updated({"reliability.short_threshold": 0.7}))
    assert tracker.update(BOX, [0.9], stamp=0.1, embeddings=at_distance(0.35)).ids.tolist() == [1]
    assert store.tracks["queue_count"][0] == 2


def test_the_queue_is_cleared_after_an_absence():
    tracker, store = settled()
    counts = []
    for stamp in 0.5, 1.2:
        tracker.update(None, None, stamp=stamp)
        counts.append((store.tracks["queue_count"][0], store.tracks["prototype_count"][0]))
    assert counts == [(2, 1), (0, 1)]


def test_a_covered_crop_stays_out_of_memory():
    tracker, store = settled()
    in_front = [95, 110, 160, 300]
    tracker.update([*BOX, in_front], [0.9, 0.9], stamp=0.1, embeddings=[*at_distance(0.1), *at_distance(1)])
    assert store.tracks["detection"][0] != NONE
    assert (store.tracks["queue_count"][0], store.prototypes[0, 0, 1]) == (2, 0)


def matches(stage_1_weights, queues, vectors, long_distance=0.5, **settings):
    """Each track's detection, where every pair passes the motion gate."""
    count, found = stage_1_weights.shape
    tracks, detections, pairs = table(Track, count), table(Detection, found), table(Pair, count * found)
    tracks["status"], tracks["detection"], tracks["queue_count"] = ACTIVE, NONE, queues.shape[1]
    detections["score"], detections["pair"], detections["vector"] = 0.9, NONE, range(found)
    pairs["track"], pairs["detection"] = np.indices((count, found)).reshape(2, -1)
    pairs["weight"], pairs["long_distance"] = stage_1_weights.ravel(), long_distance
    config = Config().updated(RAW | {f"association.{name}": value for name, value in settings.items()})
    memory = queues.astype(np.float32), np.array(vectors, np.float32)
    association.associate(tracks, detections, pairs, *memory, table(Scene, 1)[0], settings_table(config)[0])
    return tracks["detection"].tolist()


def test_stage_2_needs_an_advantage_and_a_gap():
    queue, near, nearly, far = np.array([at_distance(0)]), *(at_distance(d)[0] for d in (0.1, 0.15, 0.25))
    assert matches(-np.ones((1, 1)), queue, [near]) == [0]
    assert matches(-np.ones((1, 1)), queue, [near], long_distance=0.14) == [NONE]
    assert matches(-np.ones((1, 2)), queue, [far, near]) == [1]
    assert matches(-np.ones((1, 2)), queue, [nearly, near]) == [NONE]
    assert matches(-np.ones((1, 2)), queue, [nearly, near], ambiguity_gap=0.0) == [1]


def test_stage_2_never_changes_a_stage_1_match():
    random, added = np.random.default_rng(0), 0
    for _ in range(200):
        weights, queues, vectors = (
            random.normal(-1, 1, (5, 5)),
            random.normal(size=(5, 2, 3)),
            random.normal(size=(5, 3)),
        )
        queues, vectors = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (queues, vectors))
        first, both = np.array(matches(weights, queues[:, :0], vectors)), np.array(matches(weights, queues, vectors))
        assert (both == first)[first != NONE].all()
        added += (both != first).sum()
    assert added > 50
