"""Reliability-controlled writing (equations 14 and 18) and the frozen two stages (20 to 23), through the tracker."""

import math

import numpy as np
import pytest

from hmp_ros import Config, Tracker
from hmp_ros.tracking.state import PROTOTYPES

RAW = {"appearance.calibrate": False, "appearance.refresh_s": 0.0, "appearance.max_doubt": 0.0}
BOX = [[100, 100, 150, 240]]


def at_distance(distance):
    return [[1 - distance, math.sqrt(1 - (1 - distance) ** 2)]]


def settled(**settings):
    tracker = Tracker(Config().updated(RAW | {"memory.weigh_support": False, "association.host": "botsort"} | settings))
    for index in range(4):
        tracker.update(BOX, [0.9], stamp=index / 30, embeddings=at_distance(0))
    return tracker


def memory_of(tracker):
    """Of the first identity: entries queued, prototypes, and whether the first of those has moved."""
    shared = tracker.site.shared
    queued, prototypes = tracker.camera.tracklets["queue_count"][0], shared.identities["prototype_count"][0]
    return queued, prototypes, shared.memories[0, PROTOTYPES, 1] > 0


@pytest.mark.parametrize(("distance", "moves", "prototypes"), [(0.1, True, 1), (0.25, True, 2), (0.35, False, 1)])
def test_reliability_decides_what_is_written(distance, moves, prototypes):
    tracker = settled()
    tracker.update(BOX, [0.9], stamp=4 / 30, embeddings=at_distance(distance))
    assert memory_of(tracker) == (4, prototypes, moves)


def test_an_unreliable_match_stays_out_of_the_queue():
    tracker = settled(**{"reliability.short_threshold": 0.7})
    assert tracker.update(BOX, [0.9], stamp=4 / 30, embeddings=at_distance(0.35)).ids.tolist() == [1]
    assert memory_of(tracker) == (3, 1, False)


def test_the_queue_is_cleared_after_an_absence():
    tracker, counts = settled(), []
    for stamp in 0.5, 1.2:
        tracker.update(None, None, stamp=stamp)
        counts.append(memory_of(tracker)[:2])
    assert counts == [(3, 1), (0, 1)]


def test_a_covered_crop_stays_out_of_memory():
    tracker, in_front = settled(), [95, 110, 160, 300]
    tracks = tracker.update([*BOX, in_front], [0.9, 0.9], 4 / 30, embeddings=[*at_distance(0.1), *at_distance(1)])
    assert (tracks.detection_indices.tolist(), memory_of(tracker)) == ([0], (3, 1, False))


def stage_2_choice(distances, in_place=(), **settings):
    """The box that a track takes among those that only its queue can claim. That holds a look far from its memory."""
    changes = {f"association.{name}": value for name, value in settings.items()}
    tracker = settled(**changes, **{"reliability.motion_midpoint": 1000.0, "reliability.motion_width": 1000.0})
    tracker.update(BOX, [0.9], stamp=4 / 30, embeddings=at_distance(0.6))
    angles = math.acos(1 - 0.6) + np.arccos(1 - np.array([*distances, *in_place]))
    boxes = [np.add(BOX[0], [shift, 0, shift, 0]) for shift in [36, -36][: len(distances)] + [0] * len(in_place)]
    tracks = tracker.update(boxes, [0.9] * len(boxes), 5 / 30, embeddings=np.c_[np.cos(angles), np.sin(angles)])
    return tracks.detection_indices.tolist()


def test_stage_2_needs_an_advantage_and_a_gap():
    assert stage_2_choice([0.1]) == [0]
    assert stage_2_choice([0.1], advantage_margin=1.5) == []
    assert stage_2_choice([0.25, 0.1]) == [1]
    assert stage_2_choice([0.15, 0.1]) == []
    assert stage_2_choice([0.15, 0.1], ambiguity_gap=0.0) == [1]


def test_stage_2_never_changes_a_stage_1_match():
    assert stage_2_choice([0.0], in_place=[0.9]) == [1]
