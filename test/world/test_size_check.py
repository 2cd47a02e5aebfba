"""A person's size against the floor."""

import numpy as np
import pytest
from world import footage
from world.scene import COLOUR, OPTICAL, SIZE, camera_info, turned

from hmp_ros import Config
from hmp_ros.pipeline import Detections, Frame, Models, Pipeline
from hmp_ros.world import CameraModel, Geometry

CAMERA = CameraModel.from_info(camera_info())
ADULT, CHILD, SEATED, LYING, LORRY = (0.5, 1.72), (0.35, 1.1), (0.7, 1.25), (1.8, 0.4), (2.5, 3.8)  # width, height


class View:
    """The whole pipeline behind a camera that is set up with one pitch, and may have another."""

    def __init__(self, height_m=0.9, pitch=0.0, homography=False, **settings):
        self.height_m, self.pitch, self.time_s, self.homography = height_m, pitch, 0.0, homography
        if homography:
            to_floor = np.linalg.inv(self._projection(pitch)[:, [0, 1, 3]])
            settings |= {"frame": "map", "homography": to_floor.ravel().tolist()}
        else:
            settings |= {"camera_height": height_m, "camera_pitch": pitch}
        values = {"detector.model": "external", "embedder.model": "none", "detector.classes": ["truck", "person"]}
        config = Config().updated(values | {f"world.{name}": value for name, value in settings.items()})
        self.pipeline = Pipeline(config, Models.load(config))

    def _projection(self, pitch):
        rotation = (turned("y", pitch) @ OPTICAL).T
        return np.array([[400, 0, 320], [0, 400, 240], [0, 0, 1]]) @ np.c_[rotation, -rotation[:, 2] * self.height_m]

    def box(self, x, y, size=ADULT, tilt=0.0, hidden_m=0.0):
        """Of a body whose feet are at x forward and y left, and whose head is 0.2 m deep."""
        corners = [
            (x + ahead, y + side * size[0] / 2, z, 1)
            for side in (-1, 1)
            for ahead, z in ((0, hidden_m), (0.1, size[1]))
        ]
        pixels = corners @ self._projection(self.pitch + tilt).T
        pixels = pixels[:, :2] / pixels[:, 2:]
        return np.r_[pixels.min(axis=0), pixels.max(axis=0)].clip(0, (640, 475, 640, 475))

    def show(self, boxes, labels=None, frames=1):
        """Returns each box's distance ahead and its standard deviation."""
        found = Detections(np.array(boxes), np.full(len(boxes), 0.9), labels=labels or ("person",) * len(boxes))
        for _ in range(frames):
            self.time_s += 1 / 30
            result = self.pipeline.process(Frame(self.time_s, None, found, Geometry(COLOUR, CAMERA), SIZE))
        self.world, rows = result.world, np.argsort(result.tracks.detection_indices)
        ahead = np.array([1, 0, 0] if self.homography else [0, -np.sin(self.pitch), np.cos(self.pitch)])
        return self.world.positions[rows] @ ahead, np.sqrt(self.world.position_covariances[rows] @ ahead @ ahead)


@pytest.mark.parametrize("homography", [False, True])
@pytest.mark.parametrize("distance_m", [0.4, 0.7, 1.0, 1.5, 2.0])
@pytest.mark.parametrize("short_px", [0, 5, 12])
def test_someone_whose_box_stops_short_of_the_edge_has_no_position(homography, distance_m, short_px):
    view = View(1.5, homography=homography)
    view.show([view.box(distance_m, 0) - (0, 0, 0, short_px - 5)], frames=5)
    assert (view.world.position_valid.tolist(), view.world.unplaced) == ([False], 1)


def test_a_wide_torso_well_above_the_edge_has_no_position():
    view = View(1.5)
    assert np.isnan(view.show([view.box(0.7, 0) - (0, 0, 0, 45)], frames=5)[0]).all()


@pytest.mark.parametrize("camera_fixed", [False, True])
def test_someone_who_walks_up_is_never_placed_too_far(camera_fixed):
    view, distances_m = View(1.5, camera_fixed=camera_fixed), np.arange(6, 0.5, -0.05)
    placed = np.concatenate([view.show([view.box(distance_m, 0)])[0] for distance_m in distances_m])
    assert np.isfinite(placed[distances_m > 3]).all()
    assert np.nanmax(placed - distances_m) < 0.25


@pytest.mark.parametrize("tilt", [0.03, 0.06, 0.09, 0.13])
def test_a_lone_man_stays_near_when_the_camera_tilts_down(tilt):
    view = View()
    for share in np.linspace(0, 1, 30):
        (distance_m,), (deviation_m,) = view.show([view.box(5, 0, tilt=share * tilt)])
        assert 4.5 < distance_m < 5 + max(2 * deviation_m, 0.1)
        assert distance_m < 6.2
        assert view.world.sizes[0, 1] < 2.15


def test_a_man_who_shrinks_as_the_camera_tilts_up_gets_a_wider_covariance():
    view = View()
    for share in np.linspace(0, 1, 30):
        (distance_m,), (deviation_m,) = view.show([view.box(5, 0, tilt=-0.12 * share)])
    assert 5 - 3 * deviation_m < distance_m < 3.5


def test_adults_correct_the_tilt_for_a_child_a_lorry_and_feet_above_the_horizon():
    view = View()
    bodies = [(4, 2, ADULT), (6, 1, ADULT), (12, 0, ADULT), (5, -1, CHILD), (14, -7, LORRY)]
    boxes = [view.box(*body, tilt=0.1) for body in bodies]
    distances_m, _ = view.show(boxes, ("person",) * 4 + ("truck",), frames=5)
    np.testing.assert_allclose(distances_m, [body[0] for body in bodies], rtol=0.1)


def test_the_covariance_narrows_again_once_the_camera_is_level():
    view = View()
    level, tilted = ([view.box(5, y, tilt=tilt) for y in (-1, 1)] for tilt in (0, 0.08))
    before = view.show(level, frames=5)[1]
    assert (view.show(tilted, frames=30)[1] > 1.3 * before).all()
    assert "pitch" in view.world.problems[0]
    np.testing.assert_allclose(view.show(level, frames=900), [(5, 5), before], rtol=0.03)
    assert not view.world.problems


def test_someone_behind_a_counter_is_brought_nearer_and_moves_nobody_else():
    view = View(1.2)
    distances_m, deviations_m = view.show([view.box(4, 1, hidden_m=0.9), view.box(5, -1, CHILD)], frames=5)
    assert distances_m[0] < 9  # the foot point alone says 16
    assert distances_m[0] - 3 * deviations_m[0] < 4
    assert distances_m[1] == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize("homography", [False, True])
@pytest.mark.parametrize(("height_m", "pitch"), [(0.3, -0.1), (0.9, 0), (1.5, 0.2), (2.3, 0.5), (3, 0.6), (8, 0.8)])
def test_people_of_any_size_and_other_classes_stay_where_a_right_floor_puts_them(homography, height_m, pitch):
    groups = [(size, "person") for size in (CHILD, SEATED, LYING, (0.6, 2.0))] + [(LORRY, "truck")]
    for size, label in groups:
        view, distance_m = View(height_m, pitch, homography), 4 * size[0] + 4
        boxes = [view.box(distance_m, y * size[0], size) for y in (-1.3, 0, 1.3)]
        np.testing.assert_allclose(view.show(boxes, (label,) * 3, frames=5)[0], distance_m, atol=0.03)


def test_on_a_carried_camera_that_tilts(shared):
    rows = footage.tilted_ranges(shared / "data/MOT17-11")
    ranges_m, deviations_m, heights_m, as_adult_m = rows[np.isfinite(rows[:, 0])].T
    assert len(ranges_m) > 0.85 * len(rows)  # most of the others have their feet out of view
    assert heights_m.max() < 2.2
    assert np.percentile(ranges_m / as_adult_m, 99) < 1.3
    assert (ranges_m - 2 * deviations_m > as_adult_m).mean() < 0.01
