"""Brings any embedder's distances to the scale that HMP's thresholds assume.

Objects seen in the same frame differ, so their distances show how far apart strangers lie: in this scene, and from
each identity. Until several have been seen together, the scale is uncertain, and is read both ways with caution: a crop
is alike only if it is near by the object's own spread, and unlike only if it is far for any embedder.
"""

import math

from hmp_ros.tracking.appearance.memory import long_distance
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import clamp, running_mean
from hmp_ros.tracking.state import ACTIVE, NONE, UNKNOWN, Scene, Settings, Table, Track, Vectors

STRANGER_DISTANCE = 0.45  # these two on HMP's scale
UNDECIDED_DISTANCE = 0.3
STRANGER_SPREAD = 0.3  # their standard deviation, as a share of their mean
LEAST_STRANGER_TO_OWN = 2.2
FAR_FOR_ANY_EMBEDDER = 0.5
STEADY_OWN_SHARE, MAX_GAIN = 0.24, 3.0
IDENTITY_SHARE = 0.66
SCENE_WINDOW, TRACK_WINDOW, PRIOR_SAMPLES = 2000, 100, 5
COMPARISONS, TRIES = 3, 8  # for each crop
MIN_DISTANCE = 1e-5


@compiled
def derive_scale(scene: Scene) -> None:
    trust = scene.compared_identities / (scene.compared_identities + 1)
    guess = min(LEAST_STRANGER_TO_OWN * scene.own_distance, 1.0) if scene.own_samples else scene.stranger_distance
    scene.stranger_trust = trust
    scene.typical_distance = max(MIN_DISTANCE, trust * scene.stranger_distance + (1 - trust) * guess)
    # Where strangers' distances spread widely, some lie near by chance, so nearness says less.
    spread = math.sqrt(scene.stranger_variance) / max(scene.stranger_distance, MIN_DISTANCE)
    scene.distance_power = min(1.0, STRANGER_SPREAD / max(spread, MIN_DISTANCE))
    leeway = max(1.0, FAR_FOR_ANY_EMBEDDER / scene.typical_distance)
    scene.distance_leeway = leeway ** ((1 - trust) ** 2 * scene.distance_power)
    # With an embedder that never takes an object for much unlike itself, a far crop is decisive.
    own_share = max(scene.own_distance, MIN_DISTANCE) / scene.typical_distance if scene.own_samples else 1.0
    scene.distance_gain = clamp(STEADY_OWN_SHARE / own_share, 1.0, MAX_GAIN)


@compiled
def _stranger_distance_from(track: Track, scene: Scene) -> float:
    """Plain clothes lie near everyone, and need a closer match than a red coat does."""
    share = IDENTITY_SHARE * scene.stranger_trust * track.stranger_samples / (track.stranger_samples + PRIOR_SAMPLES)
    return scene.typical_distance + share * (track.stranger_distance - scene.typical_distance)


@compiled
def calibrated(distance: float, track: Track, scene: Scene, settings: Settings) -> float:
    """A distance from this track's memory, on HMP's scale."""
    if distance == UNKNOWN or not settings.appearance.calibrate:
        return distance
    scaled: float = STRANGER_DISTANCE * (distance / _stranger_distance_from(track, scene)) ** scene.distance_power
    if scaled <= UNDECIDED_DISTANCE:
        return scaled
    return UNDECIDED_DISTANCE + scene.distance_gain * max(0.0, scaled / scene.distance_leeway - UNDECIDED_DISTANCE)


@compiled
def uncalibrated(distance: float, track: Track, scene: Scene, settings: Settings) -> float:
    """The inverse of `calibrated`, for short distances."""
    if not settings.appearance.calibrate:
        return distance
    return float(_stranger_distance_from(track, scene) * (distance / STRANGER_DISTANCE) ** (1 / scene.distance_power))


@compiled
def learn_own_distance(distance: float, scene: Scene) -> None:
    scene.own_samples += 1
    scene.own_distance = running_mean(scene.own_distance, distance, scene.own_samples, SCENE_WINDOW)


@compiled
def _learn_stranger_distance(track: Track, distance: float, scene: Scene) -> None:
    scene.compared_identities += track.stranger_samples == 0
    track.stranger_samples += 1
    track.stranger_distance = running_mean(track.stranger_distance, distance, track.stranger_samples, TRACK_WINDOW)
    scene.stranger_samples += 1
    deviation = distance - scene.stranger_distance
    scene.stranger_distance = running_mean(scene.stranger_distance, distance, scene.stranger_samples, SCENE_WINDOW)
    square = deviation * (distance - scene.stranger_distance)
    scene.stranger_variance = running_mean(scene.stranger_variance, square, scene.stranger_samples, SCENE_WINDOW)


@compiled
def compare_strangers(
    tracks: Table,
    detections: Table,
    pairs: Table,
    prototypes: Vectors,
    vectors: Vectors,
    scene: Scene,
    settings: Settings,
) -> None:
    """Measures each clear crop against a few other objects in view, different ones in each frame."""
    others = len(detections) - 1
    for index in range(len(detections)):
        detection = detections[index]
        if NONE in (detection.vector, detection.pair) or detection.occlusion > settings.appearance.max_occlusion:
            continue
        compared = 0
        for turn in range(min(others, TRIES)):
            other = detections[(index + 1 + (scene.frames * 7919 + turn) % others) % len(detections)]
            if other.pair == NONE or compared == COMPARISONS:
                continue
            row = pairs[other.pair].track
            if tracks[row].status == ACTIVE and tracks[row].prototype_count:
                distance = long_distance(tracks[row], prototypes[row], vectors[detection.vector], settings.memory)
                _learn_stranger_distance(tracks[row], distance, scene)
                compared += 1
    derive_scale(scene)
