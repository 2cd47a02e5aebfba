"""Several cameras with one set of identities."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from walkers import Stage, Walker, bystanders

from hmp_ros import InputError, Site

FLOOR = np.diag([0.012, 0.03, 1])
SHIFTED = FLOOR @ [[1, 0, -200], [0, 1, 0], [0, 0, 1]]  # this camera shows everything 200 pixels to the right


def stages(*floors, **options):
    site = Site()
    return [Stage(tracker=site.tracker(str(number), floor), **options) for number, floor in enumerate(floors)]


def ids_by_row(tracks):
    return tracks.ids[np.argsort(tracks.detection_indices)].tolist()


def test_one_place_on_the_floor_is_one_id_and_another_place_is_not():
    left, right = stages(FLOOR, SHIFTED, embed=None)
    for now_s in np.arange(60) / 15:
        first = left.frame([Walker(100, speed=60), Walker(700, y=400, speed=-30)], now_s)
        second = right.frame([Walker(900, y=400, speed=-30), Walker(300, speed=60), Walker(1100, y=50)], now_s)
    assert ids_by_row(first) == [1, 2]
    assert ids_by_row(second)[:2] == [2, 1]
    assert len(set(second.ids)) == 3


def test_look_alikes_far_apart_on_the_floor_are_two():
    left, right = stages(FLOOR, SHIFTED)
    for _ in range(100):
        first, second = left.frame([Walker(100)]), right.frame([Walker(1100)])
    assert (first.ids.tolist(), second.ids.tolist()) == ([1], [2])


def test_someone_is_known_by_their_look_in_the_next_room():
    door, hall = stages(None, None)
    known = door.play(5, *bystanders(4))
    hall.now = door.now + 5
    hall.play(3, *(given := [Walker(900, seed=52), Walker(300, seed=7)]))
    assert hall.play(1, *given) == [known[2], [hall.last.ids.max()]]
    assert hall.last.ids.max() > 4


def test_a_camera_on_another_clock_erases_nobody():
    door, hall = stages(None, None)
    door.play(4, Walker(100))
    door.play(3)
    hall.now += 3600
    hall.play(2, Walker(100, seed=1))
    assert door.play(2, Walker(900)) == [[1]]


def test_resetting_one_camera_keeps_the_sites_identities():
    door, _ = stages(None, None)
    door.play(4, *bystanders(3))
    door.tracker.reset()
    door.play(2, *bystanders(3))
    assert door.last.ids.tolist() == [1, 2, 3]


def test_cameras_may_have_threads_of_their_own():
    def watch(number):
        cameras[number].play(20, *(Walker(200 * index, seed=10 * number + index) for index in range(5)))
        return cameras[number].last.ids.tolist()

    cameras = stages(*[None] * 4)
    with ThreadPoolExecutor(4) as pool:
        assert len({one for ids in pool.map(watch, range(4)) for one in ids}) == 20


def test_mistakes_are_named():
    door, hall = stages(None, None)
    site = door.tracker.site
    with pytest.raises(InputError, match="already has a camera named '0'"):
        site.tracker("0")
    with pytest.raises(InputError, match="invertible 3 x 3"):
        site.tracker("yard", np.zeros((3, 3)))
    door.play(1, Walker(100))
    with pytest.raises(InputError, match="one embedder"):
        hall.frame([Walker(100)], embeddings=np.ones((1, 8)))
    assert door.play(1, Walker(100)) == [[1]]
