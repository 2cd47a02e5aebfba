"""What a detection does once association is over: it updates its track, or starts a tentative one."""

import math

import numpy as np

from hmp_ros.tracking.appearance.writing import ON_PROBATION, gather, has_slipped, remember, update_probation
from hmp_ros.tracking.association.candidates import PAIRS_PER_TRACK
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.detections import within
from hmp_ros.tracking.identity.revival import note_return
from hmp_ros.tracking.motion.boxes import overlap
from hmp_ros.tracking.motion.kalman import copy_filter, observe, start_filter
from hmp_ros.tracking.motion.learning import (
    check_forecast,
    count_tracked_time,
    learn_noise,
    learn_usual_score,
    weakness,
)
from hmp_ros.tracking.papers.hosts import follow_observations, note_observation
from hmp_ros.tracking.state import (
    CLASS_SLOTS,
    FREE,
    LIKELIHOOD,
    NONE,
    OCSORT,
    TENTATIVE,
    WIDTH,
    Detection,
    Scene,
    Settings,
    Table,
    Track,
    Vectors,
    X,
)
from hmp_ros.tracking.tracklets.classes import vote
from hmp_ros.tracking.tracklets.lifecycle import lose

# A weak box, or one on top of known tracks, is often a part of someone or a group, so it must last longer.
DELAY_PER_WEAKNESS = 13.0
DELAY_PER_OVERLAP = 5.1
MAX_RIPENING_STEP_S = 0.1
DUPLICATE_OVERLAP = 0.7


@compiled
def _mark_seen(track: Track, detection: Detection, scene: Scene) -> None:
    track.seen_s, track.score, track.misses = scene.now_s, detection.score, 0
    track.hits += 1
    vote(track, detection.class_id, detection.score)
    note_observation(track, detection)


@compiled
def _follow(track: Track, detection: Detection, scene: Scene, settings: Settings) -> None:
    if settings.association.host == OCSORT:
        follow_observations(track, detection, scene, settings)
    is_steady = track.misses == 0 and track.hits > 2 and detection.score >= settings.tracker.high_score
    teaches = settings.motion.adapt and is_steady
    scene.noise_samples += teaches
    for axis in range(4):
        surprise = observe(track.filter, detection, axis, scene)
        if teaches:
            learn_noise(axis, surprise, track.surprise[axis], scene)
        track.surprise[axis] = surprise
    if track.status == TENTATIVE:
        crowding = detection.track_overlaps[0] + detection.track_overlaps[1]
        delay = DELAY_PER_WEAKNESS * weakness(detection, scene) + DELAY_PER_OVERLAP * crowding
        track.ripeness_s += min(scene.step_s, MAX_RIPENING_STEP_S) * math.exp(-delay)
    else:
        learn_usual_score(detection, scene)
        if settings.motion.adapt:
            check_forecast(track, scene)
            count_tracked_time(scene)


@compiled
def _certainty(detection: Detection, detections: Table, pairs: Table, settings: Settings) -> float:
    """How probable it is that the matched track is this object, under this box or under a spare duplicate of it."""
    if settings.association.host != LIKELIHOOD:
        return 1.0
    row, certainty = pairs[detection.pair].track, 0.0
    # A track's pairs lie side by side.
    for index in range(max(0, detection.pair - PAIRS_PER_TRACK), min(len(pairs), detection.pair + PAIRS_PER_TRACK)):
        other = detections[pairs[index].detection]
        if pairs[index].track == row and other.pair in (NONE, index):
            certainty += pairs[index].probability * (overlap(detection.box, other.box) > DUPLICATE_OVERLAP)
    return min(certainty, 1.0)


@compiled
def update_matched(
    tracks: Table,
    detections: Table,
    pairs: Table,
    prototypes: Vectors,
    queues: Vectors,
    vectors: Vectors,
    scene: Scene,
    settings: Settings,
) -> None:
    for detection in detections:
        if detection.pair == NONE:
            continue
        pair = pairs[detection.pair]
        row, track = pair.track, tracks[pair.track]
        track.certainty = _certainty(detection, detections, pairs, settings)
        update_probation(track, scene, settings)
        if has_slipped(track, detection, pair, scene, settings):
            # The object starts afresh, and the identity waits for its owner, wherever that went.
            lose(track)
            track.has_motion, track.seen_s, track.detection, detection.pair = False, track.trusted_s, NONE, NONE
            continue
        if detection.vector != NONE:
            remember(track, detection, pair, prototypes[row], queues[row], vectors[detection.vector], scene, settings)
        if track.doubt == 0 and track.probation < ON_PROBATION:
            track.trusted_s = scene.now_s
        if track.misses:
            note_return(track, track.certainty, scene, settings)
        _follow(track, detection, scene, settings)
        _mark_seen(track, detection, scene)


@compiled
def _is_duplicate(detections: Table, index: int, settings: Settings) -> bool:
    """Whether the box lies on one that is tracked, or on a better one."""
    detection = detections[index]
    first, end = within(detections, detection.box[X], 2 * detection.box[WIDTH])
    for near in range(first, end):
        other = detections[near]
        is_better = other.score > detection.score or (other.score == detection.score and near < index)
        if (is_better or other.pair != NONE) and overlap(detection.box, other.box) > settings.tracker.max_start_overlap:
            return True
    return False


@compiled
def start_tracks(
    tracks: Table, detections: Table, prototypes: Vectors, vectors: Vectors, scene: Scene, settings: Settings
) -> None:
    """`tracks` is the whole table, with a free row for every detection."""
    row = 0
    for index in range(len(detections)):
        detection = detections[index]
        if detection.pair != NONE or detection.score < settings.tracker.start_score:
            continue
        if _is_duplicate(detections, index, settings):
            continue
        while tracks[row].status != FREE:
            row += 1
        scene.track_count = max(scene.track_count, row + 1)
        track = tracks[row]
        track.status, track.id, track.detection, track.certainty, track.has_motion = TENTATIVE, NONE, index, 1.0, True
        track.looks_familiar = False
        track.born_s = track.trusted_s = scene.now_s
        track.embedded_s = track.revived_s = track.forecast_s = -np.inf
        track.hits = track.prototype_count = track.queue_count = track.stranger_samples = 0
        track.ripeness_s = track.doubt = track.probation = track.stranger_distance = track.revival_confidence = 0.0
        for slot in range(CLASS_SLOTS):
            track.votes[slot] = 0.0
        for axis in range(4):
            track.surprise[axis] = track.heading[axis % 2] = 0.0
        start_filter(track.filter, detection, settings)
        copy_filter(track.forecast, track.filter)
        _mark_seen(track, detection, scene)
        if detection.vector != NONE:
            gather(track, detection, prototypes[row], vectors[detection.vector], scene, settings)
