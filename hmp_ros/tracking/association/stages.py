"""HMP's frozen two-stage association, then the host's pass over what is left. Equation numbers are the paper's."""

import math

import numpy as np

from hmp_ros.tracking.appearance.calibration import calibrated
from hmp_ros.tracking.appearance.memory import long_distance, nearest
from hmp_ros.tracking.association.assignment import assign
from hmp_ros.tracking.association.evidence import appearance_evidence
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import keep_two_largest
from hmp_ros.tracking.papers.hosts import botsort_weight, low_score_weight, ocsort_weight, recovery_weight
from hmp_ros.tracking.state import (
    BOTSORT,
    LIKELIHOOD,
    NONE,
    OCSORT,
    UNKNOWN,
    Floats,
    Pair,
    Scene,
    Settings,
    Table,
    Vectors,
)

FARTHEST = 1e3  # nearness is this less the distance, so that 0 means no candidate


@compiled
def has_advantage(short_distance: float, long_distance: float, margin: float) -> bool:
    """Equation 20."""
    return short_distance + margin < long_distance


@compiled
def is_unambiguous(best_distance: float, second_distance: float, gap: float) -> bool:
    """Equations 21 and 22."""
    return second_distance - best_distance >= gap


@compiled
def _measure_short(
    tracks: Table, pair: Pair, queues: Vectors, vector: Vectors, scene: Scene, settings: Settings
) -> None:
    track = tracks[pair.track]
    pair.short_distance = calibrated(nearest(queues[pair.track], track.queue_count, vector)[1], track, scene, settings)


@compiled
def weigh_pairs(
    tracks: Table,
    detections: Table,
    pairs: Table,
    prototypes: Vectors,
    queues: Vectors,
    vectors: Vectors,
    scene: Scene,
    settings: Settings,
) -> None:
    """Stage 1's weights, which know only the long memory."""
    host, nearness = settings.association.host, np.zeros((len(tracks), 2))
    for pair in pairs:
        track, row = tracks[pair.track], detections[pair.detection].vector
        if row != NONE and track.prototype_count:
            distance = long_distance(track, prototypes[pair.track], vectors[row], settings.memory)
            pair.long_distance = calibrated(distance, track, scene, settings)
            keep_two_largest(nearness[pair.track], FARTHEST - pair.long_distance)
            if not settings.association.frozen:
                _measure_short(tracks, pair, queues, vectors[row], scene, settings)
    for pair in pairs:
        track, detection = tracks[pair.track], detections[pair.detection]
        distance = (
            pair.long_distance if pair.short_distance == UNKNOWN else min(pair.long_distance, pair.short_distance)
        )
        if host == LIKELIHOOD:
            pair.weight = pair.motion_weight + appearance_evidence(distance, track, detection)
        elif host == BOTSORT:
            pair.weight = botsort_weight(track, detection, pair, distance)
        else:
            pair.weight = ocsort_weight(
                track, detection, pair, distance, nearness[pair.track, 0] - nearness[pair.track, 1]
            )


@compiled
def _is_open(tracks: Table, detections: Table, pair: Pair) -> bool:
    return bool(tracks[pair.track].detection == NONE and detections[pair.detection].pair == NONE)


@compiled
def _accept(tracks: Table, detections: Table, pairs: Table, weights: Floats) -> int:
    """Matches among the unmatched, so no pass can change an earlier one (equation 23). Clears the weights."""
    open_pairs = accepted = 0
    for index in range(len(pairs)):
        if not _is_open(tracks, detections, pairs[index]):
            weights[index] = 0.0
        open_pairs += weights[index] > 0
    if open_pairs:
        for index in assign(pairs, weights, len(tracks), len(detections)):
            if index != NONE:
                pair = pairs[index]
                tracks[pair.track].detection, detections[pair.detection].pair = pair.detection, index
                accepted += 1
    for index in range(len(pairs)):
        weights[index] = 0.0
    return accepted


@compiled
def _weigh_recoveries(
    tracks: Table,
    detections: Table,
    pairs: Table,
    queues: Vectors,
    vectors: Vectors,
    weights: Floats,
    scene: Scene,
    settings: Settings,
) -> None:
    """Stage 2's weights, which know only the short queue."""
    nearness = np.zeros((len(tracks), 2))
    for pair in pairs:
        row, pair.short_distance = detections[pair.detection].vector, UNKNOWN
        if row != NONE and tracks[pair.track].queue_count and _is_open(tracks, detections, pair):
            _measure_short(tracks, pair, queues, vectors[row], scene, settings)
            keep_two_largest(nearness[pair.track], FARTHEST - pair.short_distance)
    for index in range(len(pairs)):
        pair = pairs[index]
        best, second = FARTHEST - nearness[pair.track, 0], FARTHEST - nearness[pair.track, 1]
        if not (
            0 <= pair.short_distance <= best + 1e-9
            and has_advantage(pair.short_distance, pair.long_distance, settings.association.advantage_margin)
            and is_unambiguous(best, second, settings.association.ambiguity_gap)
        ):
            continue
        if settings.association.host == LIKELIHOOD:
            track, detection = tracks[pair.track], detections[pair.detection]
            weights[index] = pair.motion_weight + appearance_evidence(pair.short_distance, track, detection)
            pair.probability = max(pair.probability, 1 / (1 + math.exp(-weights[index])))
        elif pair.mahalanobis < settings.reliability.motion_midpoint:
            weights[index] = settings.reliability.appearance_midpoint - pair.short_distance


@compiled
def associate(
    tracks: Table, detections: Table, pairs: Table, queues: Vectors, vectors: Vectors, scene: Scene, settings: Settings
) -> None:
    host, weights = settings.association.host, np.zeros(len(pairs))
    for index in range(len(pairs)):
        if detections[pairs[index].detection].score >= settings.tracker.high_score:
            weights[index] = pairs[index].weight
    _accept(tracks, detections, pairs, weights)

    if len(vectors):
        _weigh_recoveries(tracks, detections, pairs, queues, vectors, weights, scene, settings)
        scene.recoveries += _accept(tracks, detections, pairs, weights)

    for index in range(len(pairs)):
        pair = pairs[index]
        track, detection = tracks[pair.track], detections[pair.detection]
        if detection.score < settings.tracker.high_score:
            weights[index] = pair.weight if host == LIKELIHOOD else low_score_weight(track, pair)
        elif host == OCSORT:
            weights[index] = recovery_weight(track, detection)
    _accept(tracks, detections, pairs, weights)
