"""What a matched crop does to its track: it may be written to memory, or cast doubt on the match."""

import math

from hmp_ros.tracking.appearance.calibration import learn_own_distance, uncalibrated
from hmp_ros.tracking.appearance.memory import enqueue, merge_near, nearest, reinforce, spawn
from hmp_ros.tracking.appearance.occlusion import clarity
from hmp_ros.tracking.appearance.reliability import joint_reliability
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import clamp
from hmp_ros.tracking.state import TENTATIVE, UNKNOWN, Detection, Pair, Scene, Settings, Track, Vectors

INDEPENDENT_LOOK_S = 0.2
PROBATION_GAP_S = 0.23
PROBATION_FADE_S = 0.76
ON_PROBATION = 0.5
DOUBTED_DISTANCE, DOUBTED_ON_PROBATION = 0.48, 0.3
DOUBT_PER_DISTANCE, MAX_DOUBT_PER_LOOK = 67.0, 12.0


@compiled
def _looks(track: Track, detection: Detection, scene: Scene) -> float:
    """Crops a moment apart are nearly the same picture, and each counts as a part of one look."""
    return clarity(detection) * clamp((scene.now_s - track.embedded_s) / INDEPENDENT_LOOK_S, 0.05, 1.0)


@compiled
def update_probation(track: Track, scene: Scene, settings: Settings) -> None:
    """Most wrong matches are made after a gap. For a moment then, memory is not written and doubt comes sooner."""
    track.probation *= math.exp(-scene.step_s / PROBATION_FADE_S)
    if track.misses and track.status != TENTATIVE and settings.appearance.max_doubt > 0:
        missed_s = scene.now_s - track.seen_s - scene.step_s
        track.probation = max(track.probation, 1 - math.exp(-missed_s / PROBATION_GAP_S))


@compiled
def has_slipped(track: Track, detection: Detection, pair: Pair, scene: Scene, settings: Settings) -> bool:
    """Adds this crop to the running evidence that the track is on another object, and says whether that suffices."""
    if pair.long_distance == UNKNOWN or settings.appearance.max_doubt == 0:
        return False
    strictness = min(1.0, track.probation / ON_PROBATION)
    excess = pair.long_distance - DOUBTED_DISTANCE - strictness * (DOUBTED_ON_PROBATION - DOUBTED_DISTANCE)
    against = clamp(DOUBT_PER_DISTANCE * excess, -MAX_DOUBT_PER_LOOK, MAX_DOUBT_PER_LOOK)
    track.doubt = max(0.0, track.doubt + _looks(track, detection, scene) * against)
    return track.doubt > settings.appearance.max_doubt


@compiled
def gather(
    track: Track, detection: Detection, prototypes: Vectors, vector: Vectors, scene: Scene, settings: Settings
) -> None:
    """A track with no ID yet averages its crops into its first prototype, which is the query for revival."""
    if track.prototype_count:
        reinforce(track, prototypes, vector, _looks(track, detection, scene), scene.now_s, settings.memory)
    else:
        spawn(track, prototypes, vector, _looks(track, detection, scene), scene.now_s, settings.memory)
    track.embedded_s = scene.now_s


@compiled
def remember(
    track: Track,
    detection: Detection,
    pair: Pair,
    prototypes: Vectors,
    queue: Vectors,
    vector: Vectors,
    scene: Scene,
    settings: Settings,
) -> None:
    """HMP's reliability-controlled writing: equations 14 and 18, with spawning and merging."""
    if track.status == TENTATIVE or not track.prototype_count:
        gather(track, detection, prototypes, vector, scene, settings)
        return
    track.embedded_s = scene.now_s
    if detection.occlusion > settings.appearance.max_occlusion or track.probation > ON_PROBATION:
        return
    learn_own_distance(nearest(prototypes, track.prototype_count, vector)[1], scene)
    memory, reliability = settings.memory, 1.0
    if settings.reliability.enabled:
        reliability = joint_reliability(pair.long_distance, pair.mahalanobis, detection.score, settings.reliability)
    if reliability >= settings.reliability.short_threshold:
        enqueue(track, queue, vector)
    if reliability < settings.reliability.long_threshold:
        return
    weight = reliability * clarity(detection) if memory.weigh_support else reliability
    slot = reinforce(track, prototypes, vector, weight, scene.now_s, memory)
    if pair.long_distance > memory.spawn_distance and len(prototypes) > 1:
        spawn(track, prototypes, vector, reliability, scene.now_s, memory)
        scene.spawns += 1
    elif track.prototype_count > 1:
        merge_near(track, prototypes, slot, uncalibrated(memory.merge_distance, track, scene, settings))
