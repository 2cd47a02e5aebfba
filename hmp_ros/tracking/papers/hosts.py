"""The two hosts that the HMP paper uses, on the same filter and memory as the default one."""

import math

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.boxes import overlap
from hmp_ros.tracking.motion.kalman import copy_filter, correct, predict, transition_over
from hmp_ros.tracking.numerics import clamp
from hmp_ros.tracking.state import TENTATIVE, UNKNOWN, Detection, Pair, Scene, Settings, Track, X, Y

BOTSORT_MAX_COST = 0.8
BOTSORT_MAX_TENTATIVE_COST = 0.7
BOTSORT_MAX_APPEARANCE_COST = 0.25
CLOSE_OVERLAP = 0.5
OCSORT_MIN_OVERLAP = 0.3
OCSORT_DIRECTION_WEIGHT = 0.2
OCSORT_APPEARANCE_WEIGHT = 0.75
OCSORT_MAX_MARGIN = 0.5
HEADING_S = 0.1
MAX_VIRTUAL_STEPS = 60


@compiled
def botsort_weight(track: Track, detection: Detection, pair: Pair, distance: float) -> float:
    """The cheaper of overlap and, for close boxes that look alike, appearance."""
    cost = 1 - pair.overlap * detection.score
    if distance != UNKNOWN and pair.overlap > CLOSE_OVERLAP and distance / 2 < BOTSORT_MAX_APPEARANCE_COST:
        cost = min(cost, distance / 2)
    return (BOTSORT_MAX_TENTATIVE_COST if track.status == TENTATIVE else BOTSORT_MAX_COST) - cost


@compiled
def low_score_weight(track: Track, pair: Pair) -> float:
    return 0.0 if track.misses or track.status == TENTATIVE else pair.overlap - CLOSE_OVERLAP


@compiled
def direction_consistency(track: Track, detection: Detection) -> float:
    """From 0.5 for a box straight ahead of the last observation to -0.5 for one straight behind."""
    step_x, step_y = detection.box[X] - track.seen_box[X], detection.box[Y] - track.seen_box[Y]
    lengths = math.hypot(step_x, step_y) * math.hypot(track.heading[X], track.heading[Y])
    if lengths < 1e-9:
        return 0.0
    cosine = (step_x * track.heading[X] + step_y * track.heading[Y]) / lengths
    return 0.5 - math.acos(clamp(cosine, -1.0, 1.0)) / math.pi


@compiled
def ocsort_weight(track: Track, detection: Detection, pair: Pair, distance: float, margin: float) -> float:
    """Overlap, direction, and appearance weighted by how clearly it picks one candidate."""
    if pair.overlap < OCSORT_MIN_OVERLAP:
        return 0.0
    weight = pair.overlap + OCSORT_DIRECTION_WEIGHT * detection.score * direction_consistency(track, detection)
    if distance != UNKNOWN:
        weight += (OCSORT_APPEARANCE_WEIGHT + min(margin, OCSORT_MAX_MARGIN)) * max(0.0, 1 - distance)
    return weight


@compiled
def recovery_weight(track: Track, detection: Detection) -> float:
    """An object that stopped while hidden is found at its last observation."""
    return overlap(track.seen_box, detection.box) - OCSORT_MIN_OVERLAP


@compiled
def note_observation(track: Track, detection: Detection) -> None:
    copy_filter(track.seen_filter, track.filter)
    for axis in range(4):
        track.seen_box[axis] = detection.box[axis]


@compiled
def follow_observations(track: Track, detection: Detection, scene: Scene, settings: Settings) -> None:
    """Before a correction: updates the heading, and after a gap replays the filter along the line across it."""
    gap_s = max(scene.now_s - track.seen_s, 1e-6)
    for axis in (X, Y):
        velocity = (detection.box[axis] - track.seen_box[axis]) / gap_s
        track.heading[axis] += min(1.0, gap_s / HEADING_S) * (velocity - track.heading[axis])
    if not track.misses:
        return
    steps = min(track.misses + 1, MAX_VIRTUAL_STEPS)
    transition = transition_over(gap_s / steps, scene, settings)
    copy_filter(track.filter, track.seen_filter)
    for step in range(1, steps):
        predict(track.filter, transition)
        for axis in range(4):
            virtual = track.seen_box[axis] + step / steps * (detection.box[axis] - track.seen_box[axis])
            correct(track.filter, axis, virtual, detection.noise[axis])
    predict(track.filter, transition)
