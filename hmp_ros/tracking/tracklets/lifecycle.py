"""Tracks between frames: they follow the camera, move on, and pass from active to lost to forgotten."""

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.kalman import predict, transition_over, warp_box, warp_filter
from hmp_ros.tracking.state import ACTIVE, FREE, LOST, NONE, OCSORT, TENTATIVE, Floats, Scene, Settings, Table, Track

TENTATIVE_PATIENCE_S = 0.3
SOUGHT_FOR_S = 6.0  # by motion; after that only appearance brings an ID back
MOTION_HORIZON_S = 30.0  # the place still counts a little beside appearance
SLOWEST_STEP_S = 2.0


@compiled
def lose(track: Track) -> None:
    track.status = FREE if track.status == TENTATIVE else LOST
    track.queue_count, track.doubt = 0, 0.0


@compiled
def restart_motion(tracks: Table, scene: Scene) -> None:
    scene.frames = 0
    for track in tracks:
        if track.status != FREE:
            lose(track)
            track.has_motion = False


@compiled
def age_tracks(tracks: Table, scene: Scene, settings: Settings) -> None:
    sought_for_s = max(settings.tracker.max_hidden_s, min(SOUGHT_FOR_S, settings.revival.memory_s))
    lost_count = 0
    for track in tracks:
        if track.status == FREE:
            continue
        track.misses += track.detection == NONE
        track.detection = NONE
        unseen_s = scene.now_s - track.seen_s
        patience_s = TENTATIVE_PATIENCE_S if track.status == TENTATIVE else sought_for_s
        if not track.misses:  # seen in the last frame: it gets its chance even at a slow rate
            patience_s = max(patience_s, SLOWEST_STEP_S)
        if track.status != LOST and unseen_s > patience_s:
            lose(track)
        if unseen_s > settings.memory.queue_window_s:
            track.queue_count = 0
        if track.status == LOST:
            track.has_motion = track.has_motion and unseen_s <= MOTION_HORIZON_S
            if _may_forget(track, scene) and (unseen_s > settings.revival.memory_s or not track.prototype_count):
                track.status = FREE
            lost_count += _may_forget(track, scene)
    if lost_count > settings.revival.max_identities:
        _forget_longest_lost(tracks, lost_count - settings.revival.max_identities, scene)
    while scene.track_count and tracks[scene.track_count - 1].status == FREE:
        scene.track_count -= 1


@compiled
def _may_forget(track: Track, scene: Scene) -> bool:
    return track.status == LOST and track.id != scene.pinned_id


@compiled
def _forget_longest_lost(tracks: Table, count: int, scene: Scene) -> None:
    seen_s = np.empty(len(tracks))
    for row in range(len(tracks)):
        seen_s[row] = tracks[row].seen_s if _may_forget(tracks[row], scene) else np.inf
    for row in np.argsort(seen_s)[:count]:
        tracks[row].status = FREE


@compiled
def predict_tracks(tracks: Table, scene: Scene, settings: Settings) -> None:
    transition = transition_over(scene.step_s, scene, settings)
    for track in tracks:
        if track.status != FREE and track.has_motion:
            predict(track.filter, transition)
            if track.status == ACTIVE:
                predict(track.forecast, transition)


@compiled
def warp_tracks(tracks: Table, warp: Floats, parallax: float, settings: Settings) -> None:
    for track in tracks:
        if track.status != FREE and track.has_motion:
            warp_filter(track.filter, warp, parallax)
            if track.status == ACTIVE:
                warp_filter(track.forecast, warp, parallax)
            if settings.association.host == OCSORT:
                warp_filter(track.seen_filter, warp, parallax)
                warp_box(track.seen_box, warp)
