"""From the state to what the caller gets."""

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.kalman import RATE, VALUE, VALUE_VARIANCE
from hmp_ros.tracking.state import ACTIVE, WIDTH, Scene
from hmp_ros.tracking.tables import NONE, Floats, Indices, Settings, Table
from hmp_ros.tracking.tracks import Tracks, TrackState

REVIVED_FOR_S = 1.0  # long enough for a consumer that skips messages
TRACKED, REVIVED, PREDICTED = int(TrackState.TRACKED), int(TrackState.REVIVED), int(TrackState.PREDICTED)
Columns = tuple[Indices, Floats, Floats, Floats]  # in few blocks, since each array is costly to hand to Python


@compiled
def columns_of(
    tracklets: Table, detections: Table, identities: Table, hidden: bool, scene: Scene, settings: Settings
) -> Columns:
    """The fields of `Tracks`, for the tracklets that are shown or for the briefly hidden ones."""
    rows, keys, count = np.empty(len(tracklets), np.int64), np.empty(len(tracklets)), 0
    for row in range(len(tracklets)):
        tracklet = tracklets[row]
        is_recent = tracklet.unshown_s <= settings.tracker.max_hidden_s + 1e-6
        if tracklet.status == ACTIVE and tracklet.identity != NONE and tracklet.is_shown != hidden and is_recent:
            rows[count], keys[count] = row, identities[tracklet.identity].id
            count += 1
    blocks = np.empty((4, count), np.int64), np.empty((4, count)), np.empty((2, count, 4)), np.empty((count, 2))
    (ids, class_ids, indices, states), (scores, ages_s, unseen_s, confidences), (boxes, variances), velocities = blocks
    for place, index in enumerate(np.argsort(keys[:count])):
        tracklet = tracklets[rows[index]]
        identity = identities[tracklet.identity]
        ids[place], class_ids[place], scores[place] = identity.id, tracklet.class_id, tracklet.score
        indices[place] = NONE if hidden else detections[tracklet.detection].index
        is_revived = scene.now_s - identity.revived_s < REVIVED_FOR_S
        states[place] = PREDICTED if hidden else REVIVED if is_revived else TRACKED
        ages_s[place], unseen_s[place] = max(0.0, scene.now_s - identity.born_s), tracklet.unseen_s
        confidences[place] = identity.revival_confidence
        for axis in range(WIDTH):
            centre, half = tracklet.shown_box[axis], tracklet.shown_box[axis + WIDTH] / 2
            if hidden:
                centre, half = tracklet.filter[axis, VALUE], tracklet.filter[axis + WIDTH, VALUE] / 2
            boxes[place, axis], boxes[place, axis + 2] = centre - half, centre + half
            velocities[place, axis] = tracklet.filter[axis, RATE]
        for axis in range(4):
            variances[place, axis] = tracklet.filter[axis, VALUE_VARIANCE]
    return blocks


def tracks_of(columns: Columns) -> Tracks:
    whole, real, fours, velocities = columns  # indexed, because to unpack an array is several times slower
    ids, class_ids, indices, states = whole[0], whole[1], whole[2], whole[3]
    scores, ages_s, unseen_s, confidences = real[0], real[1], real[2], real[3]
    return Tracks(
        ids, fours[0], scores, class_ids, velocities, indices, states, ages_s, unseen_s, fours[1], confidences
    )
