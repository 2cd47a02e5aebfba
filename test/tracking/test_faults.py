"""What real cameras and detectors send."""

import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from walkers import SIZE, Stage, Walker, look

from hmp_ros import Config, EventKind, InputError, Tracker
from hmp_ros.tracking import MAX_DETECTIONS
from hmp_ros.tracking.state import ACTIVE, PROTOTYPES, QUEUE

BOX, OTHER = [100, 100, 150, 240], [400, 100, 450, 240]
NAN = float("nan")


def ids_at(stamps, true_times, apart_px=70):
    tracker, walkers = Tracker(), [Walker(100, speed=120), Walker(100 + apart_px, speed=120)]
    frames = [
        tracker.update([w.box(t) for w in walkers], [0.9, 0.9], stamp=s)
        for s, t in zip(stamps, true_times, strict=True)
    ]
    return [tracks.ids[np.argsort(tracks.detection_indices)].tolist() for tracks in frames]


@pytest.mark.parametrize("rate", [5, 30, 120])
@pytest.mark.parametrize("kind", ["even", "zero", "repeated", "jittering"])
def test_odd_stamps_change_nothing(rate, kind):
    times = np.arange(60) / rate
    jitter = np.random.default_rng(0).uniform(-1, 1, 60) * min(0.02, 0.7 / rate)
    stamps = {
        "even": times,
        "zero": -1.7e9 + 0 * times,
        "repeated": np.repeat(times[::2], 2),
        "jittering": times + jitter,
    }[kind]
    assert ids_at(1.7e9 + stamps, times) == [[1, 2]] * 60


def test_one_frame_a_second_is_enough():
    times = np.arange(60.0)
    assert ids_at(times, times, apart_px=600)[2:] == [[1, 2]] * 58  # the second frame is too uncertain to publish


def test_one_late_frame_changes_nothing():
    times = np.r_[0:30, 26, 30:60] / 30
    assert ids_at(50 + times, times) == [[1, 2]] * 61


@pytest.mark.parametrize("stray", [0.0, 45.0])
def test_one_frame_from_far_back_is_skipped(stray):
    times = np.arange(60) / 30
    stamps = np.where(np.arange(60) == 30, stray, 50 + times)
    assert ids_at(stamps, times) == [[1, 2]] * 30 + [[]] + [[1, 2]] * 29


def test_a_jump_back_restarts_motion_and_reuses_no_id():
    times = np.r_[0:60, 0:60] / 30
    assert ids_at(times, np.zeros(120)) == [[1, 2]] * 60 + [[]] + [[3, 4]] * 59


@pytest.mark.parametrize("leap_s", [1.5, 20, 3600, 1.7e9])
@pytest.mark.parametrize("leaping", [slice(30, 31), slice(30, None)])
def test_a_stamp_or_a_clock_far_ahead_changes_nothing(leap_s, leaping):
    stamps = np.arange(60) / 30
    stamps[leaping] += leap_s
    assert ids_at(stamps, np.arange(60) / 30) == [[1, 2]] * 60


@pytest.mark.parametrize(("then_s", "expected"), [(0, 1), (3600, 2)])
def test_the_absent_are_forgotten_only_when_a_second_stamp_agrees(then_s, expected):
    stage = Stage()
    stage.play(3, Walker(100))
    stage.play(3)
    stage.frame([], stamp=stage.now + 3600)
    stage.now += then_s
    assert stage.play(2, Walker(900)) == [[expected]]


def test_a_clock_set_back_a_little_goes_on():
    assert ids_at(np.r_[0:30, 15:45] / 30, np.arange(60) / 30) == [[1, 2]] * 60


@pytest.mark.parametrize(
    ("box", "score"),
    [
        ([NAN, 0, 10, 10], 0.9),
        ([0, 0, np.inf, 10], 0.9),
        ([300, 300, 300, 400], 0.9),
        ([350, 300, 300, 400], 0.9),
        ([2000, 100, 2100, 300], 0.9),
        ([1e30, 0, 2e30, 1e30], 0.9),
        ([600, 100, 650, 240], NAN),
        (BOX, 0.8),
        ([101, 101, 151, 240], 0.8),
    ],
)
def test_a_bad_row_is_dropped_and_the_others_keep_their_ids(box, score):
    tracker = Tracker()
    for index in range(30):
        tracks = tracker.update([box, BOX, OTHER], [score, 0.9, 0.9], stamp=index / 10, image_size=SIZE)
        assert (tracks.ids.tolist(), tracks.detection_indices.tolist()) == ([1, 2], [1, 2])


@pytest.mark.parametrize("form", [list, np.int32, np.uint16, np.float16, np.float64, np.asfortranarray])
def test_any_form_of_array_serves_and_is_left_unchanged(form):
    boxes, embeddings = form([BOX, OTHER]), form([[3, 4], [4, 0]])
    assert Tracker().update(boxes, (1, 1), stamp=0, embeddings=embeddings).boxes.tolist() == [BOX, OTHER]
    assert np.array_equal(embeddings, [[3, 4], [4, 0]])


@pytest.mark.parametrize("nothing", [None, [], np.zeros((0, 4))])
def test_empty_frames_age_tracks(nothing):
    tracker = Tracker()
    tracker.update([BOX], [0.9], stamp=0)
    assert tracker.update(nothing, nothing, stamp=0.5, class_ids=nothing, embeddings=nothing).boxes.shape == (0, 4)
    assert tracker.hidden().unseen_s == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": [[1, 2, 3]]}, "N x 4"),
        ({"boxes": [["a"] * 4]}, "numbers"),
        ({"scores": [0.9, 0.9]}, "1 boxes but 2 scores"),
        ({"class_ids": ["person"]}, "class_ids"),
        ({"embeddings": np.ones((2, 8))}, "1 x D"),
        ({"embeddings": np.ones((1, 10_000))}, "at most"),
        ({"camera_motion": np.eye(4)}, "2 x 3"),
        ({"stamp": NAN}, "stamp"),
        ({"stamp": None}, "stamp"),
        ({"image_size": (0, 0)}, "image_size"),
        ({"boxes": np.ones((MAX_DETECTIONS + 1, 4))}, "limit of 5000"),
    ],
)
def test_bad_input_is_named_and_costs_nothing(change, message):
    tracker = Tracker()
    tracker.update([BOX], [0.9], stamp=0)
    with pytest.raises(InputError, match=message):
        tracker.update(**{"boxes": [BOX], "scores": [0.9], "stamp": 500} | change)
    assert tracker.update([BOX], [0.9], stamp=0.1).ages_s == pytest.approx([0.1])


@pytest.mark.parametrize("value", [0, NAN, np.inf])
def test_invalid_embeddings_never_reach_memory(value):
    stage = Stage()
    stage.play(2, Walker(100))
    before = stage.tracker.site.shared.memories[:, PROTOTYPES:].copy()
    for _ in range(20):
        assert stage.frame([Walker(100)], embeddings=np.full((1, 64), value)).ids.tolist() == [1]
    assert np.array_equal(stage.tracker.site.shared.memories[:, PROTOTYPES:], before)
    assert np.isfinite(stage.tracker.site.shared.memories).all()


def test_another_embedding_size_starts_memory_anew():
    stage = Stage()
    stage.play(2, Walker(100), Walker(500, seed=1))
    stage.play(1, Walker(100))
    stage.embed = lambda vector: vector[:40]
    assert stage.play(8, Walker(100)) == [[1]]
    stage.play(8)
    assert stage.play(2, Walker(700), Walker(1000, seed=1)) == [[1], [3]]


def test_a_flickering_label_keeps_one_id_with_the_voted_class():
    stage = Stage()
    frames = [stage.frame([Walker(100, class_id=7 if index % 3 == 0 else 2)]) for index in range(30)]
    assert [tracks.ids.tolist() for tracks in frames] == [[1]] * 30
    assert [tracks.class_ids[0] for tracks in frames[4:]] == [2] * 26


@pytest.mark.parametrize("gap_s", [0.4, 10])
def test_a_person_never_inherits_a_cars_id(gap_s):
    stage = Stage()
    stage.play(2, Walker(100, class_id=2))
    stage.play(gap_s)
    assert stage.play(2, Walker(100, class_id=0)) == [[2]]


@pytest.mark.parametrize(
    "warp", [np.full((2, 3), NAN), np.zeros((2, 3)), [[9, 0, 0], [0, 9, 0]], [[1, 0, 1e9], [0, 1, 0]]]
)
def test_a_wild_warp_is_ignored(warp):
    stage = Stage()
    stage.play(1, Walker(100))
    assert stage.frame([Walker(100)], camera_motion=warp).boxes[0] == pytest.approx(Walker(100).box(0), abs=3)


def test_tracks_follow_a_change_of_resolution():
    tracker = Tracker()
    for index, scale in enumerate([1] * 5 + [3] * 5):
        size = (640 * scale, 480 * scale)
        assert tracker.update(
            np.multiply([BOX, OTHER], scale), [0.9, 0.9], index / 10, image_size=size
        ).ids.tolist() == [1, 2]


def bustle(seed, frames):
    """A dense, noisy crowd with constant turnover, on whole pixels so that boxes tie."""
    random = np.random.default_rng(seed)
    places, speeds, people = random.uniform(0, 400, (25, 2)), random.normal(0, 4, (25, 2)), np.arange(25)
    for index in range(frames):
        leaver = random.integers(200)
        if leaver < 25:
            places[leaver], people[leaver] = random.uniform(0, 400, 2), people.max() + 1
        places = (places + speeds) % 400
        seen = random.random(25) < 0.85
        corners = np.round(places[seen] + random.normal(0, 2, (seen.sum(), 2)))
        vectors = np.array([look(person, 16) for person in people[seen]]) + random.normal(0, 0.1, (seen.sum(), 16))
        yield (
            index / 10,
            np.hstack([corners, corners + np.array([40, 100])]),
            random.uniform(0.3, 1, seen.sum()),
            vectors,
        )


@pytest.mark.parametrize(
    "settings", [{}, {"association.host": "botsort"}, {"association.host": "ocsort"}, {"tcei.enabled": True}]
)
def test_reordering_the_detections_changes_no_track(settings):
    plain, shuffled = (Tracker(Config().updated(settings)) for _ in range(2))
    random = np.random.default_rng(1)
    for stamp, boxes, scores, vectors in bustle(0, 200):
        order = random.permutation(len(boxes))
        a = plain.update(boxes, scores, stamp, embeddings=vectors)
        b = shuffled.update(boxes[order], scores[order], stamp, embeddings=vectors[order])
        assert np.array_equal(a.ids, b.ids)
        assert np.array_equal(a.boxes, b.boxes)
        assert np.array_equal(a.detection_indices, order[b.detection_indices])


@pytest.mark.parametrize("seed", range(3))
def test_state_stays_sound_and_bounded(seed):
    tracker, highest = Tracker(Config().updated({"revival.max_identities": 20})), 0
    present = {}  # by the events alone: whether each living ID is in view or hidden, and not lost
    for stamp, boxes, scores, vectors in bustle(seed, 1500):
        tracks = tracker.update(boxes, scores, stamp, embeddings=vectors)
        for event in tracker.events:
            if event.kind == EventKind.STARTED:
                assert event.id > highest
                present[event.id] = True
            elif event.kind == EventKind.MERGED:
                assert event.into_id < event.id
                assert event.into_id in present
                del present[event.id]
            else:
                assert present.pop(event.id) == (event.kind == EventKind.LOST)
                if event.kind != EventKind.ENDED:
                    present[event.id] = event.kind == EventKind.REVIVED
        assert all(present[one] for one in tracks.ids)
        ids = np.r_[tracks.ids, tracker.hidden().ids]
        assert present.keys() >= set(ids)
        assert len(set(ids)) == len(ids)
        assert len(set(tracks.detection_indices)) == len(tracks)
        assert all(np.isfinite(column).all() for column in astuple(tracks))
        highest = max(highest, ids.max(initial=0))
    tracklets, shared = tracker.camera.tracklets, tracker.site.shared
    assert highest > len(shared.identities)
    value, covariance, rate = tracklets["filter"][tracklets["status"] == ACTIVE][..., 2:].T
    assert (value > 0).all()
    assert (value * rate > covariance**2).all()
    for entries, counts in (
        (shared.memories[:, PROTOTYPES:], shared.identities["prototype_count"]),
        (tracker.camera.looks[:, QUEUE:], tracklets["queue_count"]),
    ):
        filled = np.arange(entries.shape[1]) < counts[:, None]
        assert np.linalg.norm(entries[filled], axis=1) == pytest.approx(1, abs=1e-5)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, hmp_ros; assert not {'numpy', 'numba', 'cv2', 'torch', 'rclpy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
