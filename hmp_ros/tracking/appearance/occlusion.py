"""How much of each crop shows something other than its object."""

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.detections import within
from hmp_ros.tracking.motion.boxes import area_of, is_at_side, shared_area
from hmp_ros.tracking.motion.learning import weakness
from hmp_ros.tracking.state import HEIGHT, WIDTH, Detection, Scene, Settings, Table, X, Y

SHARE_IF_BEHIND = 0.31  # a neighbour behind the object still shows in its crop
SHARE_IF_CUT_OFF = 0.34
SHARE_PER_LOST_SCORE = 3.0  # the only sign of an occluder that was not detected


@compiled
def measure_occlusion(detections: Table, scene: Scene, settings: Settings) -> None:
    for index in range(len(detections)):
        detection = detections[index]
        cut_off = SHARE_IF_CUT_OFF if is_at_side(detection.box, 0.05, scene) else 0.0
        weak = min(1.0, SHARE_PER_LOST_SCORE * weakness(detection, scene))
        detection.occlusion = max(detection.occlusion, cut_off, weak)
        if detection.score < settings.tracker.high_score:
            continue
        # Of two boxes that touch, the wider has the other's centre within its own width.
        first, end = within(detections, detection.box[X], detection.box[WIDTH])
        for near in range(first, end):
            neighbour = detections[near]
            shared = shared_area(detection.box, neighbour.box)
            if shared > 0 and near != index and neighbour.score >= settings.tracker.high_score:
                _cover(detection, neighbour, shared)
                _cover(neighbour, detection, shared)


@compiled
def _cover(detection: Detection, other: Detection, shared: float) -> None:
    """The one whose foot is lower in the image stands in front."""
    is_in_front = other.box[Y] + other.box[HEIGHT] / 2 > detection.box[Y] + detection.box[HEIGHT] / 2
    covered = shared / area_of(detection.box) * (1.0 if is_in_front else SHARE_IF_BEHIND)
    detection.occlusion = max(detection.occlusion, covered)


@compiled
def clarity(detection: Detection) -> float:
    """How much a crop counts, from nearly 0 to 1."""
    return max(0.05, 1 - detection.occlusion)
