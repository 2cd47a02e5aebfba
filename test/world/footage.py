"""Positions in metres on real footage, from its published detections."""

from configparser import ConfigParser

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmp_ros import Config, Tracker
from hmp_ros.world import CameraModel, Geometry, WorldTracker
from hmp_ros.world.calibration import fit_floor

FITTED_FRAMES = {"PETS09-S2L1": (1, 200, 400, 600, 795), "TUD-Stadtmitte": (1, 45, 90, 135, 179)}
VELOCITY_S = 3 / 7  # to either side: the truth's own jitter would swamp a difference between neighbours
ADULT_M = 1.72
MALL_CAMERA = CameraModel((1920, 1080), (1400.0, 1400.0), (960.0, 540.0))  # MOT17-11 has no calibration


def floor_errors(folder):
    """Through a homography fitted on a few frames of a sequence whose truth has positions on the ground.

    For each labelled track outside those frames: its position error, its velocity error, and the squared Mahalanobis
    distance of the first. NaN where there is no position or velocity.
    """
    truth, fitted, rate_hz = _table(folder / "gt/gt.txt"), FITTED_FRAMES[folder.name], _rate_and_size(folder)[0]
    pairs = truth[np.isin(truth[:, 0], fitted)]
    fit = fit_floor(np.c_[(pairs[:, 2] + pairs[:, 4]) / 2, pairs[:, 5]], pairs[:, 7:9])
    settings = {"world.frame": "map", "world.homography": fit.homography.ravel().tolist()}
    places, span = {(row[0], row[1]): row[7:9] for row in truth}, round(VELOCITY_S * rate_hz)
    rows = []
    for world, row, label in _labelled_tracks(folder, truth, settings, None):
        if label[0] not in fitted:
            offset = world.positions[row, :2] - label[7:9]
            before, after = (places.get((label[0] + n * span, label[1]), np.nan) for n in (-1, 1))
            drift = world.velocities[row, :2] - (after - before) * rate_hz / (2 * span)
            distance2 = offset @ np.linalg.inv(world.position_covariances[row, :2, :2]) @ offset
            rows.append([np.linalg.norm(offset), np.linalg.norm(drift), distance2])
    return np.array(rows)


def tilted_ranges(folder):
    """MOT17-11, whose camera tilts as it is carried, taken to be level at 0.9 m.

    For each labelled track: the range, its standard deviation, the height, and the range at which the labelled box
    would be an adult. That is no true range, but tilts do not change it.
    """
    truth = _table(folder / "gt/gt.txt")
    tracks = _labelled_tracks(folder, truth[truth[:, 7] == 1], {"world.camera_height": 0.9}, Geometry("", MALL_CAMERA))
    rows = []
    for world, row, label in tracks:
        as_adult_m = MALL_CAMERA.focal[1] * ADULT_M / (label[5] - label[3])
        deviation_m = np.sqrt(world.position_covariances[row, 2, 2])
        rows.append([world.positions[row, 2], deviation_m, world.sizes[row, 1], as_adult_m])
    return np.array(rows)


def _labelled_tracks(folder, truth, settings, geometry):
    """Yields the frame in metres, the row of a track that overlaps a labelled person by half, and that label."""
    config, detections, (rate_hz, size) = (
        Config().updated(settings),
        _table(folder / "det/det.txt"),
        _rate_and_size(folder),
    )
    tracker, world_tracker = Tracker(config), WorldTracker(config)
    for frame in range(1, int(truth[:, 0].max()) + 1):
        found, people = detections[detections[:, 0] == frame], truth[truth[:, 0] == frame]
        tracks = tracker.update(found[:, 2:6], found[:, 6], stamp=frame / rate_hz, image_size=size)
        world = world_tracker.update(tracks, tracker.hidden(), tracker.time_s, geometry, size)
        overlaps = _overlaps(tracks.boxes, people[:, 2:6])
        for row, person in zip(*linear_sum_assignment(-overlaps), strict=True):
            if overlaps[row, person] >= 0.5:
                yield world, row, people[person]


def _table(path):
    table = np.loadtxt(path, delimiter=",")
    table[:, 4:6] += table[:, 2:4]
    return table


def _rate_and_size(folder):
    parser = ConfigParser()
    parser.read(folder / "seqinfo.ini")
    info = parser["Sequence"]
    return info.getfloat("frameRate"), (info.getint("imWidth"), info.getint("imHeight"))


def _overlaps(first, second):
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared)
