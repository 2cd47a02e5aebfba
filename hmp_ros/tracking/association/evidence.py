"""The default host: the log odds that a detection continues a track, as a sum of evidence in nats."""

import math

from hmp_ros.tracking.appearance.occlusion import clarity
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.boxes import is_at_side, size_of
from hmp_ros.tracking.motion.kalman import VALUE, VALUE_VARIANCE, measurement_variance
from hmp_ros.tracking.numerics import clamp
from hmp_ros.tracking.state import TENTATIVE, UNKNOWN, WIDTH, Detection, Floats, Scene, Settings, Track, X

SHARPNESS = 1.4  # from summed evidence to log odds, for probabilities
PLACE_TAIL, PLACE_SLACK = 2.0, 0.029  # degrees of freedom; error in sizes that the filter does not model
SHAPE_TAIL, SHAPE_SLACK = 8.0, 0.005
SHAPE_WEIGHT = 0.68
STRANGER_SHAPE_NATS = 4.0  # strangers at one place have much the same shape too
OVERLAP_NATS = 2.4
SCORE_NATS = 4.7
SCORE_CHANGE_NATS = 2.6
LOW_SCORE_NATS = 8.8
IN_PLACE_OVERLAP, IN_PLACE_NATS = 0.85, 1.0  # a low score right where a track was due still continues it
TENTATIVE_NATS = 5.7
ABSENCE_WEIGHT, ABSENCE_S = 1.4, 0.3
ENTRANCE_NATS = 3.7
OTHER_CLASS_NATS = 2.0
NEUTRAL_DISTANCE = 0.3
NATS_PER_DISTANCE = 63.0
MOST_FOR_NATS = 17.0
MOST_AGAINST_NATS, MOST_AGAINST_HIDDEN_NATS = 9.7, 30.0
MIN_APPEARANCE_SHARE = 0.15


@compiled
def _log_density(
    state: Floats, detection: Detection, first_axis: int, tail: float, slack: float, scene: Scene
) -> tuple[float, float]:
    """Of two rows under Student's t, in units of the box's size; and their squared Mahalanobis distance."""
    size_squared = size_of(detection.box) ** 2
    distance, volume = 0.0, 1.0
    for axis in range(first_axis, first_axis + 2):
        variance = state[axis, VALUE_VARIANCE] + measurement_variance(state, detection, axis, scene)
        variance += slack**2 * size_squared
        distance += (detection.box[axis] - state[axis, VALUE]) ** 2 / variance
        volume *= variance / size_squared
    return -0.5 * (math.log(volume) + (tail + 2) * math.log(1 + distance / tail)), distance


@compiled
def motion_evidence(state: Floats, detection: Detection, scene: Scene) -> tuple[float, float]:
    """How well the box fits the filter's prediction, and HMP's equation 10."""
    place, place_distance = _log_density(state, detection, X, PLACE_TAIL, PLACE_SLACK, scene)
    shape, shape_distance = _log_density(state, detection, WIDTH, SHAPE_TAIL, SHAPE_SLACK, scene)
    return place + SHAPE_WEIGHT * (shape - STRANGER_SHAPE_NATS), place_distance + shape_distance


@compiled
def track_evidence(track: Track, scene: Scene) -> float:
    """Against a track that is new or has been missed."""
    evidence = -TENTATIVE_NATS if track.status == TENTATIVE else 0.0
    if track.misses:
        evidence -= ABSENCE_WEIGHT * math.log(1 + (scene.now_s - track.seen_s) / ABSENCE_S)
    return evidence


@compiled
def detection_evidence(track: Track, detection: Detection, overlap: float, scene: Scene, settings: Settings) -> float:
    """Scores fall and rise slowly as an object passes behind another, so they tell the front one from the back one."""
    evidence = OVERLAP_NATS * overlap - SCORE_NATS * (1 - detection.score)
    evidence -= SCORE_CHANGE_NATS * abs(detection.score - track.score)
    if detection.score < settings.tracker.high_score:
        is_in_place = track.misses == 0 and overlap > IN_PLACE_OVERLAP
        evidence += IN_PLACE_NATS if is_in_place else -LOW_SCORE_NATS
    if track.misses and is_at_side(detection.box, 0.25, scene):
        evidence -= ENTRANCE_NATS
    if detection.class_id != track.class_id:
        evidence -= OTHER_CLASS_NATS
    return evidence


@compiled
def appearance_evidence(distance: float, track: Track, detection: Detection) -> float:
    if distance == UNKNOWN:
        return 0.0
    most_against = MOST_AGAINST_HIDDEN_NATS if track.misses else MOST_AGAINST_NATS
    evidence = clamp(NATS_PER_DISTANCE * (NEUTRAL_DISTANCE - distance), -most_against, MOST_FOR_NATS)
    return max(MIN_APPEARANCE_SHARE, clarity(detection)) * evidence
