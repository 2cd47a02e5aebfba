import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from walkers import Stage, Walker

from hmp_ros import Config, InputError
from hmp_ros.config.tracking import TceiConfig
from hmp_ros.tracking.papers import tcei

LABELS = np.array([7, 8, 9])


def test_1_keeps_the_surest_and_the_nearest_to_the_ideal_entropy():
    cache = tcei.CueCache()
    maps = np.array([[0.6, 0.4, 0], [0.95, 0.05, 0], [0.999, 0.001, 0], [0.8, 0.1, 0.1]])
    assert tcei.entropy(maps)[1] == approx(0.1985, abs=1e-4)
    keys = 20 * np.eye(4)
    cache.update(keys, maps, LABELS, TceiConfig(confident_entries=1, uncertain_entries=1))
    assert len(cache) == 2
    assert cache.guidance(keys[[2, 1]], LABELS) == approx(np.array([[1, 0, 0], [-1, -1, 0]]))


def test_2_4_attention():
    queries, keys = np.array([[2 * math.log(3), 0, 0, 0]]), np.eye(4)[:2]
    assert tcei.attention(queries, keys, np.array([[1.0, 0], [-1, -1]])) == approx(np.array([[0.5, -0.25]]))


def test_7_dissimilarity():
    assert tcei.dissimilarity(np.array([0.4, 0.3, 0, -0.2]), np.array([0.1, 0.3, 0, 0.2])) == approx([0.75, 0, 0, 2])


def test_3_5_6_8_calibration():
    calibrated = tcei.calibrate(np.array([0.6, 0.4, 1]), np.array([0.1, 0.3, 0]), np.array([0.4, 0.3, -1]))
    assert calibrated == approx([0.7 + 0.24 * (0.4 - 0.25 * 0.1), 0.7, 1])


def test_the_experience_is_a_trackers_own_unless_handed_on():
    first = Stage({"tcei.enabled": True})
    assert first.play(4, Walker(100, speed=100), Walker(500, speed=-100, seed=1)) == [[1], [2]]
    assert len(first.tracker.experience) > 0
    assert len(Stage({"tcei.enabled": True}).tracker.experience) == 0
    assert (
        Stage({"tcei.enabled": True}, experience=first.tracker.experience).tracker.experience
        is first.tracker.experience
    )


def test_guidance_favours_the_identity_that_looked_the_same():
    gains = []
    for enabled in False, True:
        stage = Stage({"tcei.enabled": enabled, "appearance.refresh_s": 0.0})
        stage.play(1, Walker(100), Walker(500, seed=1))
        gains.append(stage.tracker.camera.pairs["weight"][0])
    assert gains[1] - gains[0] == approx(Config().tcei.weight, rel=0.05)


def test_it_needs_probabilities():
    with pytest.raises(InputError, match="likelihood"):
        Config().updated({"tcei.enabled": True, "association.host": "botsort"})
