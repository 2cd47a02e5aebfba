"""Which pairs of track and detection are worth weighing, and which detections need an embedding for that."""

import math

import numpy as np

from hmp_ros.tracking.association.assignment import set_probabilities, slot_among_best
from hmp_ros.tracking.association.evidence import SHARPNESS, detection_evidence, motion_evidence, track_evidence
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.detections import within
from hmp_ros.tracking.motion.boxes import overlap, size_of
from hmp_ros.tracking.motion.kalman import VALUE_VARIANCE, box_of
from hmp_ros.tracking.motion.learning import closed_world_evidence
from hmp_ros.tracking.numerics import keep_two_largest
from hmp_ros.tracking.state import (
    ACTIVE,
    HEIGHT,
    LIKELIHOOD,
    NONE,
    OCSORT,
    TENTATIVE,
    UNKNOWN,
    WIDTH,
    Scene,
    Settings,
    Table,
    Track,
    X,
    Y,
)
from hmp_ros.tracking.tracklets.classes import may_continue

PAIRS_PER_TRACK = 8
GATE_SIGMAS = 4.0
MAX_SIZE_RATIO = 3.3
HOPELESS_NATS = -5.0
UNDOUBTED = 0.99
JUMP_OVERLAP = 0.5


@compiled
def _reach(track: Track, settings: Settings) -> tuple[float, float]:
    box = box_of(track.filter)
    reach_x = 0.8 * box[WIDTH] + GATE_SIGMAS * math.sqrt(track.filter[X, VALUE_VARIANCE])
    reach_y = 0.5 * box[HEIGHT] + GATE_SIGMAS * math.sqrt(track.filter[Y, VALUE_VARIANCE])
    if settings.association.host == OCSORT:
        return reach_x + abs(box[X] - track.seen_box[X]), reach_y + abs(box[Y] - track.seen_box[Y])
    return reach_x, reach_y


@compiled
def find_pairs(tracks: Table, detections: Table, pairs: Table, scene: Scene, settings: Settings) -> None:
    """The motion gate. Each track keeps its best few pairs, so that a crowd costs little more than its size."""
    count, scene_prior = 0, closed_world_evidence(scene) - settings.association.min_evidence
    for row in range(len(tracks)):
        track = tracks[row]
        if track.status != ACTIVE and track.status != TENTATIVE:
            continue
        box, first, prior = box_of(track.filter), count, scene_prior + track_evidence(track, scene)
        reach_x, reach_y = _reach(track, settings)
        leftmost, end = within(detections, box[X], reach_x)
        for index in range(leftmost, end):
            detection = detections[index]
            if abs(detection.box[Y] - box[Y]) > reach_y:
                continue
            if not 1 / MAX_SIZE_RATIO < size_of(detection.box) / size_of(box) < MAX_SIZE_RATIO:
                continue
            shared = overlap(box, detection.box)
            if track.status == ACTIVE:
                keep_two_largest(detection.track_overlaps, shared)
            if not may_continue(track, detection, shared, scene):
                continue
            weight, mahalanobis = motion_evidence(track.filter, detection, scene)
            weight += prior + detection_evidence(track, detection, shared, scene, settings)
            if weight < HOPELESS_NATS and settings.association.host == LIKELIHOOD:
                continue
            slot = slot_among_best(pairs, first, count, PAIRS_PER_TRACK, weight)
            if slot != NONE:
                count, pair = max(count, slot + 1), pairs[slot]
                pair.track, pair.detection, pair.overlap, pair.mahalanobis = row, index, shared, mahalanobis
                pair.motion_weight = pair.weight = weight
                pair.long_distance = pair.short_distance = UNKNOWN
    scene.pair_count = count


@compiled
def update_probabilities(tracks: Table, detections: Table, pairs: Table) -> None:
    set_probabilities(pairs, len(tracks), len(detections), SHARPNESS)


@compiled
def choose_embeddings(tracks: Table, detections: Table, pairs: Table, scene: Scene, settings: Settings) -> None:
    """Wants the crops that could change a decision, and those that a track's memory is due."""
    update_probabilities(tracks, detections, pairs)
    claimed = np.zeros(len(detections))
    for pair in pairs:
        track, detection = tracks[pair.track], detections[pair.detection]
        claimed[pair.detection] += pair.probability
        is_due = scene.now_s - track.embedded_s >= settings.appearance.refresh_s - 1e-6
        is_open = track.status == TENTATIVE or track.misses > 0 or track.doubt > 0
        is_contested = pair.probability < UNDOUBTED or track.class_id != detection.class_id
        has_jumped = pair.overlap < JUMP_OVERLAP
        if pair.probability > 1 - UNDOUBTED and (is_due or is_open or is_contested or has_jumped):
            detection.wanted = True
    for index in range(len(detections)):
        detection = detections[index]
        may_start = claimed[index] < 0.5 and detection.score >= settings.tracker.start_score
        is_needed = detection.wanted or may_start or settings.association.host != LIKELIHOOD
        detection.wanted = is_needed and detection.score >= settings.tracker.high_score
