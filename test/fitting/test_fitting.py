"""The fit finds the odds that made its data, and its weights open again."""

import numpy as np
import pytest
from scipy.special import expit

from hmp_ros import InputError
from hmp_ros.fitting.labels import NOBODY, UNSURE, label_boxes
from hmp_ros.fitting.learning import Lessons, fit, randomise
from hmp_ros.fitting.moves import Graph, empty_moves, offer_all
from hmp_ros.tracking.evidence.network import FIRST, MATCH, Network, load_networks, log_odds, save_networks
from hmp_ros.tracking.tables import INPUTS, table

MATCHINGS = np.array([[0, 0, 0, 0], *np.eye(4), [1, 0, 0, 1], [0, 1, 1, 0]])  # of two rows and two columns


def weight_of(network, inputs):
    return log_odds(network, np.asarray(inputs, np.float32), np.empty(FIRST, np.float32))


def test_the_fitted_weights_are_the_log_odds_of_the_matchings():
    random, moves, network = np.random.default_rng(0), empty_moves(100_000), table(Network, 1)[0]
    rows, columns = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    for _ in range(15_000):
        features = np.zeros((4, INPUTS), np.float32)
        features[:, 0] = random.normal(size=4)
        truth = MATCHINGS[np.argmax(MATCHINGS @ (2 * features[:, 0] + 1) + random.gumbel(size=7))]
        offer_all(moves, Graph(rows, columns, np.zeros(4), truth, np.ones(4, np.int64), features), 4)
    randomise(network, random)
    fit(network, Lessons.of(moves, 100_000, 1.0, random), 500, 0.01, 0.1, random)
    found = [expit(weight_of(network, np.eye(INPUTS)[0] * value)) for value in (-1, 0, 1)]
    assert found == pytest.approx(expit([-1, 1, 3]), abs=0.03)


def test_each_labelled_box_is_one_detections():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10.0]])
    boxes = np.array([[1, 0, 11, 10], [0, 0, 10, 10], [24, 0, 34, 10], [40, 0, 50, 10], [np.nan] * 4])
    objects, fits = label_boxes(boxes, truth, np.array([7, 8, UNSURE]))
    assert (objects.tolist(), fits.tolist()) == ([NOBODY, 7, 8, UNSURE, NOBODY], [0, 1, 0, UNSURE, 0])


def test_weights_of_a_version_with_other_features_go_by_name(tmp_path):
    networks, inputs = load_networks(""), np.random.default_rng(0).normal(size=INPUTS)
    save_networks(networks, tmp_path / "w.npz")
    stored = dict(np.load(tmp_path / "w.npz"))
    stored["match_features"][:3] = [stored["match_features"][1], stored["match_features"][0], "gone"]
    np.savez(tmp_path / "w.npz", **stored)
    as_then = np.r_[inputs[1], inputs[0], networks["usual"][MATCH, 2], inputs[3:]]
    now = weight_of(load_networks(tmp_path / "w.npz")[MATCH], inputs)
    assert now == pytest.approx(weight_of(networks[MATCH], as_then), abs=1e-3)


@pytest.mark.parametrize("length", [0, 10, 5000])
def test_a_file_that_was_cut_short_is_named(tmp_path, length):
    save_networks(load_networks(""), path := tmp_path / "w.npz")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"w\.npz: it is not a file that"):
        load_networks(path)
