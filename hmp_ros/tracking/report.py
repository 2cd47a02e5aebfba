"""From the state to what the caller gets."""

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.kalman import RATE, VALUE, VALUE_VARIANCE
from hmp_ros.tracking.state import ACTIVE, NONE, WIDTH, Floats, Indices, Scene, Settings, Table
from hmp_ros.tracking.tracks import TrackState

REVIVED_FOR_S = 1.0  # long enough for a consumer that skips messages
TRACKED, REVIVED, PREDICTED = int(TrackState.TRACKED), int(TrackState.REVIVED), int(TrackState.PREDICTED)
Columns = tuple[Indices, Floats, Floats, Indices, Floats, Indices, Indices, Floats, Floats, Floats, Floats]


@compiled
def give_ids(tracks: Table, first_id: int) -> None:
    for track in tracks:
        if track.status == ACTIVE and track.id == NONE:
            track.id = first_id
            first_id += 1


@compiled
def columns_of(tracks: Table, detections: Table, hidden: bool, scene: Scene, settings: Settings) -> Columns:
    """The fields of `Tracks`, for the tracks that are surely seen or for the briefly hidden ones."""
    rows, keys, count = np.empty(len(tracks), np.int64), np.empty(len(tracks)), 0
    for row in range(len(tracks)):
        track = tracks[row]
        is_seen = track.detection != NONE and track.certainty >= settings.tracker.min_certainty
        if track.status == ACTIVE and is_seen != hidden and scene.now_s - track.seen_s <= settings.tracker.max_hidden_s:
            rows[count], keys[count] = row, track.id
            count += 1
    whole, real = np.empty((4, count), np.int64), np.empty((4, count))
    boxes, variances, velocities = np.empty((count, 4)), np.empty((count, 4)), np.empty((count, 2))
    for place, index in enumerate(np.argsort(keys[:count])):
        track = tracks[rows[index]]
        whole[0, place], whole[1, place] = track.id, track.class_id
        whole[2, place] = NONE if hidden else detections[track.detection].index
        is_revived = scene.now_s - track.revived_s < REVIVED_FOR_S
        whole[3, place] = PREDICTED if hidden else REVIVED if is_revived else TRACKED
        real[0, place], real[1, place] = track.score, scene.now_s - track.born_s
        real[2, place], real[3, place] = scene.now_s - track.seen_s, track.revival_confidence
        for axis in range(WIDTH):
            centre, half = track.filter[axis, VALUE], track.filter[axis + WIDTH, VALUE] / 2
            boxes[place, axis], boxes[place, axis + 2] = centre - half, centre + half
            velocities[place, axis] = track.filter[axis, RATE]
        for axis in range(4):
            variances[place, axis] = track.filter[axis, VALUE_VARIANCE]
    return whole[0], boxes, real[0], whole[1], velocities, whole[2], whole[3], real[1], real[2], variances, real[3]
