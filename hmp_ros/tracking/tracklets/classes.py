"""A track's class, voted over its life, since detectors flicker between similar labels."""

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.state import CLASS_SLOTS, Detection, Scene, Track

FLICKER_OVERLAP = 0.7
FLICKER_GAP_S = 0.2


@compiled
def may_continue(track: Track, detection: Detection, overlap: float, scene: Scene) -> bool:
    """A label new to the track is a flicker only on nearly the same box, at nearly the same time."""
    for slot in range(CLASS_SLOTS):
        if track.voted_classes[slot] == detection.class_id and track.votes[slot] > 0:
            return True
    return overlap >= FLICKER_OVERLAP and (track.misses == 0 or scene.now_s - track.seen_s <= FLICKER_GAP_S)


@compiled
def vote(track: Track, class_id: int, weight: float) -> None:
    chosen = 0
    for slot in range(CLASS_SLOTS):
        if track.voted_classes[slot] == class_id and track.votes[slot] > 0:
            chosen = slot
            break
        if track.votes[slot] < track.votes[chosen]:
            chosen = slot
    if track.voted_classes[chosen] != class_id:
        track.voted_classes[chosen], track.votes[chosen] = class_id, 0.0
    track.votes[chosen] += max(weight, 1e-3)
    for slot in range(CLASS_SLOTS):
        if track.votes[slot] > track.votes[chosen]:
            chosen = slot
    track.class_id = track.voted_classes[chosen]
