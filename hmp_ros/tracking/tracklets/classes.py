"""A tracklet's class, voted over its life, since detectors flicker between similar labels."""

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.constants import MOMENT_S, SAME_BOX
from hmp_ros.tracking.state import CLASS_SLOTS, Detection, Tracklet


@compiled
def may_continue(tracklet: Tracklet, detection: Detection, overlap: float) -> bool:
    """A label new to the tracklet is a flicker only on nearly the same box, at nearly the same time."""
    for slot in range(CLASS_SLOTS):
        if tracklet.voted_classes[slot] == detection.class_id and tracklet.votes[slot] > 0:
            return True
    return overlap >= SAME_BOX and (tracklet.misses == 0 or tracklet.unseen_s <= MOMENT_S)


@compiled
def vote(tracklet: Tracklet, class_id: int, weight: float) -> None:
    chosen = 0
    for slot in range(CLASS_SLOTS):
        if tracklet.voted_classes[slot] == class_id and tracklet.votes[slot] > 0:
            chosen = slot
            break
        if tracklet.votes[slot] < tracklet.votes[chosen]:
            chosen = slot
    if tracklet.voted_classes[chosen] != class_id:
        tracklet.voted_classes[chosen], tracklet.votes[chosen] = class_id, 0.0
    tracklet.votes[chosen] += max(weight, 1e-3)
    for slot in range(CLASS_SLOTS):
        if tracklet.votes[slot] > tracklet.votes[chosen]:
            chosen = slot
    tracklet.class_id = tracklet.voted_classes[chosen]
