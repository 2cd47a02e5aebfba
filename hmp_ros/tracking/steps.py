"""One frame in four compiled steps. Python comes between them for embeddings, TCEI and new IDs."""

import numpy as np

from hmp_ros.tracking.appearance.calibration import compare_strangers, derive_scale
from hmp_ros.tracking.appearance.occlusion import measure_occlusion
from hmp_ros.tracking.association.candidates import choose_embeddings, find_pairs, update_probabilities
from hmp_ros.tracking.association.stages import associate, weigh_pairs
from hmp_ros.tracking.compiled import kernel
from hmp_ros.tracking.detections import attach_embeddings, load_detections
from hmp_ros.tracking.identity.revival import settle_newcomers
from hmp_ros.tracking.motion.kalman import is_camera_move, set_box_noises
from hmp_ros.tracking.report import Columns, columns_of, give_ids
from hmp_ros.tracking.state import Floats, Indices, Table, Vectors
from hmp_ros.tracking.tracklets.lifecycle import age_tracks, predict_tracks, restart_motion, warp_tracks
from hmp_ros.tracking.tracklets.sightings import start_tracks, update_matched

PARALLAX = 0.07


@kernel
def prepare(
    all_tracks: Table,
    all_detections: Table,
    all_pairs: Table,
    scenes: Table,
    settings_rows: Table,
    boxes: Floats,
    scores: Floats,
    class_ids: Indices,
    warp: Floats,
    width: float,
    height: float,
    step_s: float,
    timing_error_s: float,
    restarts: bool,
) -> Indices:
    """Brings the tracks to this frame's time and view, and returns the rows that need an embedding."""
    scene, settings = scenes[0], settings_rows[0]
    if restarts:
        restart_motion(all_tracks[: scene.track_count], scene)
    scene.now_s += step_s
    scene.frames += 1
    scene.step_s, scene.timing_error_s = step_s, timing_error_s
    age_tracks(all_tracks[: scene.track_count], scene, settings)
    tracks = all_tracks[: scene.track_count]
    predict_tracks(tracks, scene, settings)
    if width and scene.width and (width != scene.width or height != scene.height):
        resize = np.zeros((2, 3))
        resize[0, 0], resize[1, 1] = width / scene.width, height / scene.height
        warp_tracks(tracks, resize, 0.0, settings)
    elif is_camera_move(warp):
        warp_tracks(tracks, warp, PARALLAX, settings)
    if width:
        scene.width, scene.height = width, height

    load_detections(boxes, scores, class_ids, all_detections, scene, settings)
    detections = all_detections[: scene.detection_count]
    set_box_noises(detections, scene, settings)
    find_pairs(tracks, detections, all_pairs, scene, settings)
    choose_embeddings(tracks, detections, all_pairs[: scene.pair_count], scene, settings)
    wanted, count = np.empty(len(detections), np.int64), 0
    for detection in detections:
        wanted[count] = detection.index
        count += detection.wanted
    return wanted[:count]


@kernel
def weigh(
    all_tracks: Table,
    all_detections: Table,
    all_pairs: Table,
    scenes: Table,
    settings_rows: Table,
    prototypes: Vectors,
    queues: Vectors,
    vectors: Vectors,
) -> None:
    scene, settings = scenes[0], settings_rows[0]
    tracks, detections = all_tracks[: scene.track_count], all_detections[: scene.detection_count]
    pairs = all_pairs[: scene.pair_count]
    if len(vectors):
        attach_embeddings(vectors, detections)
        measure_occlusion(detections, scene, settings)
        derive_scale(scene)
    weigh_pairs(tracks, detections, pairs, prototypes, queues, vectors, scene, settings)
    if len(vectors):
        update_probabilities(tracks, detections, pairs)


@kernel
def match(
    all_tracks: Table,
    all_detections: Table,
    all_pairs: Table,
    scenes: Table,
    settings_rows: Table,
    prototypes: Vectors,
    queues: Vectors,
    vectors: Vectors,
) -> tuple[int, int]:
    """Returns how many new IDs are needed, and how many rows of tracks are in use."""
    scene, settings = scenes[0], settings_rows[0]
    tracks, detections = all_tracks[: scene.track_count], all_detections[: scene.detection_count]
    pairs = all_pairs[: scene.pair_count]
    if settings.tcei.enabled:
        update_probabilities(tracks, detections, pairs)
    associate(tracks, detections, pairs, queues, vectors, scene, settings)
    if len(vectors):
        compare_strangers(tracks, detections, pairs, prototypes, vectors, scene, settings)
    update_matched(tracks, detections, pairs, prototypes, queues, vectors, scene, settings)
    start_tracks(all_tracks, detections, prototypes, vectors, scene, settings)
    confirmed = settle_newcomers(all_tracks[: scene.track_count], detections, all_pairs, prototypes, scene, settings)
    return confirmed, scene.track_count


@kernel
def report(
    all_tracks: Table, all_detections: Table, scenes: Table, settings_rows: Table, first_id: int, hidden: bool
) -> Columns:
    scene = scenes[0]
    tracks = all_tracks[: scene.track_count]
    give_ids(tracks, first_id)
    return columns_of(tracks, all_detections, hidden, scene, settings_rows[0])
