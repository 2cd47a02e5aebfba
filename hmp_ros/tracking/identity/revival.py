"""Who a new track is: an absent identity that has returned, or a stranger. It gets no ID until that is settled."""

import math

import numpy as np

from hmp_ros.tracking.appearance.calibration import calibrated
from hmp_ros.tracking.appearance.memory import long_distance
from hmp_ros.tracking.association.assignment import set_probabilities, slot_among_best
from hmp_ros.tracking.association.evidence import motion_evidence
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.kalman import copy_filter
from hmp_ros.tracking.motion.learning import closed_world_evidence
from hmp_ros.tracking.numerics import clamp
from hmp_ros.tracking.papers.hosts import note_observation
from hmp_ros.tracking.state import (
    ACTIVE,
    FREE,
    LOST,
    NONE,
    TENTATIVE,
    UNKNOWN,
    Detection,
    Scene,
    Settings,
    Table,
    Track,
    Vectors,
)

CANDIDATES = 4
HOPELESS_NATS = -5.0
ANYWHERE_NATS = 0.46  # of a return at any place, before it is shared among the absent
SHARING_POWER = 1.2
TRAVEL_S = 1.0  # nobody reaches another part of the image much sooner
PLACE_WEIGHT, PLACE_NATS = 0.39, 0.94
BLIND_PLACE_WEIGHT, BLIND_PLACE_NATS = 1.3, -2.4  # without appearance
FIRST_SIGHT_NATS = 2.7
NEUTRAL_DISTANCE = 0.29
NATS_PER_DISTANCE = 56.0
APPEARANCE_LIMITS_NATS = (-21.0, 9.5)
HALF_WEIGHT_LOOKS, HALF_WEIGHT_SUPPORT = 1.3, 0.18
LOOK_ALIKE_DISTANCE = 0.2  # worth waiting for more crops
FIRST_SIGHT_CONFIDENCE = 0.97
STRANGER_CONFIDENCE = 0.2
OPENING_S = 1.0  # those there from the start did not arrive


@compiled
def _is_absent(identity: Track, newcomer: Track) -> bool:
    """Two that were seen at the same time are not one."""
    return (identity.status == ACTIVE or identity.status == LOST) and identity.seen_s < newcomer.born_s


@compiled
def _return_evidence(
    identity: Track, newcomer: Track, detection: Detection, distance: float, anywhere: float, scene: Scene
) -> float:
    """Log odds of a return against a stranger: by appearance, and at the predicted place or anywhere else."""
    evidence, odds = -FIRST_SIGHT_NATS / identity.hits, 1e-12
    place_weight, place_nats = BLIND_PLACE_WEIGHT, BLIND_PLACE_NATS
    if distance != UNKNOWN:
        looks, support, unseen_s = newcomer.support[0], identity.support[0], scene.now_s - identity.seen_s
        weight = looks / (looks + HALF_WEIGHT_LOOKS) * support / (support + HALF_WEIGHT_SUPPORT)
        # Of a steady embedder a closer match is expected, and one that close singles someone out among hundreds.
        lead = NEUTRAL_DISTANCE / math.sqrt(scene.distance_gain) - distance
        evidence += weight * scene.distance_gain * clamp(NATS_PER_DISTANCE * lead, *APPEARANCE_LIMITS_NATS)
        odds += anywhere * unseen_s**2 / (unseen_s**2 + TRAVEL_S**2)
        place_weight, place_nats = PLACE_WEIGHT, PLACE_NATS
    if identity.has_motion and (distance != UNKNOWN or identity.status == ACTIVE):
        place = motion_evidence(identity.filter, detection, scene)[0]
        odds += math.exp(place_weight * place + place_nats + closed_world_evidence(scene))
    return evidence + math.log(odds)


@compiled
def _find_returns(
    tracks: Table, detections: Table, returns: Table, prototypes: Vectors, scene: Scene, settings: Settings
) -> int:
    """Fills `returns` with pairs of an absent identity (`track`) and a newcomer's row (`detection`)."""
    count = 0
    for row in range(len(tracks)):
        newcomer = tracks[row]
        if newcomer.status != TENTATIVE or newcomer.detection == NONE:
            continue
        first, absent, newcomer.looks_familiar = count, 0, False
        for identity in tracks:
            absent += _is_absent(identity, newcomer)
        anywhere = math.exp(ANYWHERE_NATS) / max(absent, 1) ** SHARING_POWER
        for other in range(len(tracks)):
            identity, distance = tracks[other], UNKNOWN
            if not _is_absent(identity, newcomer) or identity.class_id != newcomer.class_id:
                continue
            if newcomer.prototype_count:
                distance = long_distance(identity, prototypes[other], prototypes[row, 0], settings.memory)
                distance = calibrated(distance, identity, scene, settings)
            weight = _return_evidence(identity, newcomer, detections[newcomer.detection], distance, anywhere, scene)
            if 0 <= distance < LOOK_ALIKE_DISTANCE:
                newcomer.looks_familiar = True
            slot = slot_among_best(returns, first, count, CANDIDATES, weight)
            if slot != NONE and weight > HOPELESS_NATS:
                count = max(count, slot + 1)
                returns[slot].track, returns[slot].detection, returns[slot].weight = other, row, weight
    return count


@compiled
def note_return(identity: Track, confidence: float, scene: Scene, settings: Settings) -> None:
    """A track that is back after it had left the outputs counts as revived."""
    if identity.status == LOST or scene.now_s - identity.seen_s > settings.tracker.max_hidden_s:
        identity.revival_confidence, identity.revived_s = confidence, scene.now_s
        scene.revivals += 1


@compiled
def _take_over(identity: Track, newcomer: Track, detection: Detection, scene: Scene) -> None:
    identity.status, newcomer.status = ACTIVE, FREE
    identity.detection, identity.score, identity.certainty = newcomer.detection, newcomer.score, newcomer.certainty
    identity.seen_s, identity.forecast_s, identity.has_motion = scene.now_s, -np.inf, True
    identity.misses, identity.queue_count, identity.doubt, identity.probation = 0, 0, 0.0, 1.0
    copy_filter(identity.filter, newcomer.filter)
    note_observation(identity, detection)


@compiled
def settle_newcomers(
    tracks: Table, detections: Table, scratch_pairs: Table, prototypes: Vectors, scene: Scene, settings: Settings
) -> int:
    """Revives or confirms the tentative tracks that are ready, and returns how many need a new ID."""
    count = 0
    if settings.revival.memory_s > 0 or scene.pinned_id != NONE:
        count = _find_returns(tracks, detections, scratch_pairs, prototypes, scene, settings)
    returns, familiarity = scratch_pairs[:count], np.zeros(len(tracks))
    if count:
        set_probabilities(returns, len(tracks), len(tracks), 1.0)
    for pair in returns:
        identity, newcomer = tracks[pair.track], tracks[pair.detection]
        familiarity[pair.detection] += pair.probability
        needed = max(settings.revival.min_confidence, FIRST_SIGHT_CONFIDENCE if newcomer.hits == 1 else 0.0)
        if pair.probability > needed and newcomer.status == TENTATIVE and identity.detection == NONE:
            note_return(identity, pair.probability, scene, settings)
            _take_over(identity, newcomer, detections[newcomer.detection], scene)
    confirmed = 0
    for row in range(len(tracks)):
        track = tracks[row]
        if track.status != TENTATIVE or track.detection == NONE:
            continue
        is_real = scene.frames == 1 or track.ripeness_s >= settings.tracker.confirm_s
        has_waited = scene.now_s - track.born_s >= settings.revival.max_wait_s
        is_stranger = not track.looks_familiar and 1 - familiarity[row] >= STRANGER_CONFIDENCE
        if is_real and (is_stranger or has_waited):
            track.status = ACTIVE
            confirmed += 1
            if settings.motion.adapt and track.born_s > OPENING_S:
                scene.births += 1
    return confirmed
