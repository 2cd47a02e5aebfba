"""Worked examples of the equations of HMP and of the motion filter."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.linalg import expm
from scipy.optimize import linear_sum_assignment

from hmp_ros import Config
from hmp_ros.tracking.appearance import memory, reliability
from hmp_ros.tracking.association import assignment, evidence
from hmp_ros.tracking.association import stages as association
from hmp_ros.tracking.motion import kalman as motion
from hmp_ros.tracking.papers import hosts
from hmp_ros.tracking.state import Detection, Pair, Scene, Track, settings_table, table

PAPER = Config().updated({"memory.max_step": 0.1, "memory.weigh_support": False})
SETTINGS = settings_table(PAPER).view(np.recarray)[0]


def row(kind, **values):
    record = table(kind, 1).view(np.recarray)[0]
    for name, value in values.items():
        record[name] = value
    return record


def unit(degrees):
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], np.float32)


def bank(*degrees, support=(1, 1, 1)):
    prototypes = np.zeros((3, 2), np.float32)
    prototypes[: len(degrees)] = [unit(angle) for angle in degrees]
    track = row(Track, prototype_count=len(degrees))
    track.support[:3] = support
    return track, prototypes


def test_4_cosine_distance():
    assert memory.cosine_distance(unit(0), unit(60)) == approx(0.5)


def test_5_6_long_distance_is_to_the_nearest_prototype():
    track, prototypes = bank(0, 150, support=(1024, 1, 0))
    assert memory.long_distance(track, prototypes, unit(90), SETTINGS.memory) == approx(0.5)
    by_support = settings_table(Config()).view(np.recarray)[0].memory
    assert memory.long_distance(track, prototypes, unit(120), by_support) == approx(2 * (1 - math.sqrt(3) / 2), 1e-5)


def test_7_8_the_queue_drops_its_oldest():
    track, queue = row(Track), np.zeros((2, 2), np.float32)
    assert memory.nearest(queue, track.queue_count, unit(0))[0] == -1
    for degrees in 0, 60, 90:
        memory.enqueue(track, queue, unit(degrees))
    assert memory.nearest(queue, track.queue_count, unit(0))[1] == approx(0.5)


def test_9_11_soft_steps():
    assert reliability.soft_step(0.25, 0.3, 0.05) == approx(0.7310586)
    assert reliability.soft_step(9.49, 9.49, 2.0) == approx(0.5)
    assert reliability.soft_step(1e9, 9.49, 2.0) == approx(0)


def test_10_mahalanobis_distance():
    state = np.zeros((4, 5))
    state[:, motion.VALUE] = 100, 100, 40, 100
    slack = np.repeat([evidence.PLACE_SLACK, evidence.SHAPE_SLACK], 2) * 100
    state[:, motion.VALUE_VARIANCE] = 16 - slack**2
    detection = row(Detection, box=(105, 90, 40, 100), noise=9)
    assert evidence.motion_evidence(state, detection, row(Scene))[1] == approx(25 / 25 + 100 / 25)


def test_12_13_joint_reliability():
    expected = 0.5 * 0.7310586 + 0.3 * 0.5 + 0.2 * 0.9
    assert reliability.joint_reliability(0.25, 9.49, 0.9, SETTINGS.reliability) == approx(expected)


def test_15_to_17_only_the_nearest_prototype_moves():
    track, prototypes = bank(0, 200)
    assert memory.reinforce(track, prototypes, unit(90), 0.8, 1.0, SETTINGS.memory) == 0
    assert prototypes[0] == approx(np.array([0.92, 0.08]) / math.hypot(0.92, 0.08))
    assert prototypes[1] == approx(unit(200))


@pytest.mark.parametrize(("idle_s", "evicted"), [((0, 0, 0), 1), ((0, 0, 10), 2)])
def test_19_spawning_evicts_the_least_valuable(idle_s, evicted):
    track, prototypes = bank(0, 90, 180, support=(10, 4, 2))
    track.frequency[:3], track.used_s[:3] = (1, 0.2, 0.8), 20 - np.array(idle_s)  # worth 1.5, 0.5 and 0.6, less idling
    memory.spawn(track, prototypes, unit(270), 0.9, 20.0, SETTINGS.memory)
    kept = sorted(round(math.degrees(math.atan2(y, x))) % 360 for x, y in prototypes)
    assert kept == sorted({0, 90, 180, 270} - {90 * evicted})


def test_near_prototypes_merge_by_support():
    track, prototypes = bank(0, 20, 120, support=(3, 1, 1))
    memory.merge_near(track, prototypes, 0, 0.08)
    merged = 3 * unit(0) + unit(20)
    assert (track.prototype_count, track.support[0]) == (2, 4)
    assert prototypes[:2] == approx(np.array([merged / np.linalg.norm(merged), unit(120)]))


def test_20_to_22_margin_and_gap():
    assert [association.has_advantage(short, 0.3, 0.05) for short in (0.24, 0.26)] == [True, False]
    assert [association.is_unambiguous(0.1, second, 0.08) for second in (0.19, 0.17)] == [True, False]


def test_prediction_is_the_exact_solution_for_any_steps():
    tau, speed, wander = PAPER.motion.steadiness_s, PAPER.motion.speed * 100, PAPER.motion.wander * 100
    drift, noise = np.array([[0, 1], [0, -1 / tau]]), np.diag([wander**2, 2 * speed**2 / tau])
    van_loan = expm(np.block([[-drift, noise], [np.zeros((2, 2)), drift.T]]) * 0.7)
    step = van_loan[2:, 2:].T
    covariance = step @ [[4, 1], [1, 9]] @ step.T + step @ van_loan[:2, 2:]
    for steps in [0.7], [0.1, 0.45, 0.15]:
        state = np.array([[10, 30, 4, 1, 9], [0, 0, 1, 0, 1], [40, 0, 1, 0, 1], [100, 0, 1, 0, 1]], float)
        for seconds in steps:
            motion.predict(state, motion.transition_over(seconds, row(Scene), SETTINGS))
        assert state[0] == approx([*step @ [10, 30], *covariance[np.triu_indices(2)]])


def test_correction():
    state = np.array([[10.0, 2, 6, 3, 5]])
    motion.correct(state, 0, 14.0, 2.0)
    assert state[0] == approx([13, 3.5, 1.5, 0.75, 3.875])


def test_a_less_sure_box_is_noisier():
    detections = table(Detection, 2)
    detections["box"], detections["score"] = (0, 0, 40, 100), (0.9, 0.5)
    motion.set_box_noises(detections, row(Scene, usual_score=0.9, score_samples=1), SETTINGS)
    errors = np.sqrt(detections["noise"][:, 0])
    assert errors == approx(
        100 * PAPER.motion.box_noise * np.array([1, (0.5 + motion.SCORE_SLACK) / (0.1 + motion.SCORE_SLACK)])
    )


def test_direction_consistency():
    track = row(Track, heading=(5, 0))
    ahead, aside, behind = (row(Detection, box=(x, y, 1, 1)) for x, y in [(9, 0), (0, 9), (-9, 0)])
    assert [hosts.direction_consistency(track, one) for one in (ahead, aside, behind)] == approx([0.5, 0, -0.5])


def test_the_re_update_follows_the_line_across_a_gap():
    seen = np.array([[0, -50, 1, 0, 400], [0, 0, 1, 0, 400], [40, 0, 1, 0, 1], [100, 0, 1, 0, 1]], float)
    track = row(Track, misses=9, seen_filter=seen, seen_box=seen[:, 0], filter=seen)
    hosts.follow_observations(track, row(Detection, box=(100, 0, 40, 100), noise=1), row(Scene, now_s=1.0), SETTINGS)
    assert track.filter[0, motion.VALUE] == approx(100, abs=3)
    assert track.filter[0, motion.RATE] > 80


def pairs_of(weights):
    pairs = table(Pair, np.count_nonzero(weights))
    pairs["track"], pairs["detection"] = np.nonzero(weights)
    pairs["weight"] = weights[weights != 0]
    return pairs


@pytest.mark.parametrize("seed", range(40))
def test_assignment_is_optimal(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 12, 2)
    weights = random.integers(-2, 9, shape) * (random.random(shape) < random.random()) * 1.0  # many ties
    pairs = pairs_of(weights)
    chosen = assignment.assign(pairs, pairs["weight"].copy(), *shape)
    matched, gains = pairs[chosen[chosen >= 0]], np.maximum(weights, 0)
    assert len(set(matched["track"])) == len(matched)
    assert matched["weight"].sum() == gains[linear_sum_assignment(-gains)].sum()


def test_probabilities_count_every_matching():
    pairs = pairs_of(np.array([[math.log(6), math.log(2)], [0, math.log(3)]]))
    assignment.set_probabilities(pairs, 2, 2, 1.0)
    assert pairs["probability"] == approx(np.array([6 + 18, 2, 3 + 18]) / (1 + 6 + 2 + 3 + 18))
