"""Who gets which ID."""

from pathlib import Path

import numpy as np
import pytest
from walkers import Stage, Walker, bystanders, look

from hmp_ros import Config, IdSource, Tracker, TrackState

PRESETS = Path(__file__).parents[2] / "config"
EMBEDDERS = {
    "spread": lambda vector: vector,
    "huddled": lambda vector: vector + 5 * look(99),  # every distance is 25 times smaller
    "long": lambda vector: 300 * vector,
}


@pytest.mark.parametrize("rate", [2, 5, 15, 60])
@pytest.mark.parametrize("embed", [None, EMBEDDERS["spread"]])
def test_people_who_cross_keep_their_ids(rate, embed):
    walkers = Walker(100, speed=110), Walker(800, y=215, speed=-110, seed=1)
    assert Stage(rate=rate, embed=embed).play(6, *walkers) == [[1], [2]]


@pytest.mark.parametrize("preset", ["hmp_botsort.yaml", "hmp_ocsort.yaml"])
def test_the_papers_hosts_track_through_a_crossing_and_a_gap(preset):
    stage = Stage(Config.load(PRESETS / preset).values())
    assert stage.play(6, Walker(100, speed=110), Walker(800, y=215, speed=-110, seed=1)) == [[1], [2]]
    stage.play(0.4)
    assert stage.play(1, Walker(804, speed=110)) == [[1]]


def test_the_observation_centric_host_finds_one_who_stopped_while_hidden():
    stage = Stage(Config.load(PRESETS / "hmp_ocsort.yaml").values())
    stage.play(2, Walker(100, speed=110))
    stage.play(0.8)
    assert stage.play(1, Walker(315)) == [[1]]


def test_appearance_tells_a_meeting_from_a_crossing():
    stage = Stage()
    stage.play(3, Walker(100, speed=100), Walker(700, speed=-100, seed=1))
    stage.play(0.4)
    assert stage.play(3, Walker(360, speed=-100), Walker(440, speed=100, seed=1)) == [[1], [2]]


@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("company", [0, 1, 5])
@pytest.mark.parametrize("absence_s", [3, 10, 55])
def test_one_who_returns_elsewhere_is_revived_and_a_stranger_is_not(embedder, company, absence_s):
    stage, others = Stage(embed=EMBEDDERS[embedder]), bystanders(company)
    known = stage.play(3, Walker(100, speed=60), *others)
    stage.play(absence_s, *others)
    assert stage.play(1, Walker(600, seed=7), *others) == [[company + 2], *known[1:]]
    assert stage.play(0.8, Walker(1100, y=50), *others) == known
    revived = stage.last.ids == known[0][0]
    assert stage.last.states[revived] == TrackState.REVIVED
    assert stage.last.revival_confidences[revived] > Config().revival.min_confidence


@pytest.mark.parametrize("company", [0, 5])
@pytest.mark.parametrize("absence_s", [0.5, 2, 10])
def test_a_stranger_on_the_same_spot_gets_a_new_id(company, absence_s):
    stage, others = Stage(), bystanders(company)
    stage.play(20, Walker(600), *others)
    stage.play(absence_s, *others)
    assert stage.play(2, Walker(600, seed=7), *others)[0] == [company + 2]


def test_one_among_hundreds_of_absent_identities_is_revived():
    stage = Stage()
    stage.play(3, *(Walker(60 * (n % 20), y=145 * (n // 20), seed=n) for n in range(100)))
    stage.play(8)
    known = stage.play(3, *(Walker(60 * (n % 20), y=145 * (n // 20), seed=100 + n) for n in range(100)))
    stage.play(35)
    assert stage.play(1, Walker(900, seed=100), Walker(300, seed=999)) == [known[0], [201]]


def test_a_stranger_who_appears_beside_a_vanished_track_gets_a_new_id():
    stage = Stage(rate=30)
    stage.play(2.1, Walker(600))
    assert stage.play(1, Walker(625, seed=7)) == [[2]]


def test_one_of_two_look_alikes_gets_neither_id():
    stage, others = Stage(), bystanders(4)
    stage.play(3, Walker(200), Walker(1000), *others)
    stage.play(20, *others)
    assert stage.play(2, Walker(600), *others)[0] == [7]


def test_a_track_that_slipped_onto_another_lets_go():
    stage, others = Stage(), bystanders(4)
    (known,), *_ = stage.play(3, Walker(600), *others)
    stage.play(0.7, Walker(600, seed=7), *others)
    assert stage.play(1, Walker(600, seed=7), *others)[0] == [6]
    assert stage.play(1, Walker(600, seed=7), Walker(900), *others)[1] == [known]


def test_a_lone_person_who_turns_keeps_the_id():
    stage = Stage(embed=lambda vector: vector + 3 * look(99))
    stage.play(20, Walker(600))
    assert stage.play(5, Walker(600, seed=7)) == [[1]]


def test_without_appearance_only_a_short_absence_is_bridged():
    stage = Stage(embed=None)
    stage.play(60, Walker(600))
    stage.play(1)
    assert stage.play(1, Walker(600)) == [[1]]
    stage.play(8)
    assert stage.play(1, Walker(600)) == [[2]]


@pytest.mark.parametrize("limit", [{"revival.memory_s": 6.0}, {"revival.memory_s": 0.0}, {"revival.max_identities": 0}])
@pytest.mark.parametrize("pinned", [False, True])
def test_memory_is_limited_unless_pinned(limit, pinned):
    stage = Stage(limit)
    stage.play(3, Walker(100))
    stage.tracker.pin(1 if pinned else None)
    stage.play(8)
    assert stage.play(2, Walker(900)) == [[1 if pinned else 2]]


def test_the_longest_lost_is_forgotten_first():
    stage = Stage({"revival.max_identities": 1})
    stage.play(3, Walker(100), Walker(400, seed=1))
    stage.play(1, Walker(400, seed=1))
    stage.play(8)
    assert stage.play(2, Walker(700), Walker(1000, seed=1)) == [[3], [2]]


def test_a_hidden_track_is_predicted_for_a_while():
    stage = Stage()
    stage.play(2, Walker(100, speed=100))
    assert stage.last.velocities[0] == pytest.approx([100, 0], abs=10)
    seen = stage.last
    stage.play(1)
    hidden = stage.tracker.hidden()
    assert (len(stage.last), hidden.states.tolist(), hidden.detection_indices.tolist()) == (
        0,
        [TrackState.PREDICTED],
        [-1],
    )
    assert (hidden.unseen_s[0], hidden.boxes[0, 0]) == (pytest.approx(1, abs=1e-4), pytest.approx(393, abs=20))
    assert (hidden.variances > seen.variances).all()
    stage.play(1)
    assert len(stage.tracker.hidden()) == 0


def test_low_scores_continue_a_track_but_start_none():
    stage = Stage()
    stage.play(1, Walker(100))
    assert stage.play(2, Walker(100, score=0.3), Walker(600, score=0.3, seed=1)) == [[1], []]


@pytest.mark.parametrize("score", [0.3, 0.45, 0.6])
def test_a_timid_detector_needs_no_setting(score):
    assert Stage().play(2, Walker(100, speed=100, score=score), Walker(900, seed=1, score=score)) == [[1], [2]]


def test_scores_under_the_start_score_are_warned_of():
    stage = Stage({"tracker.start_score": 0.65})
    assert stage.play(3, Walker(100, score=0.6)) == [[]]
    assert "tracker.start_score (0.65)" in stage.tracker.warnings[0]
    stage.play(1, Walker(100))
    assert stage.tracker.warnings == ()


@pytest.mark.parametrize("rate", [1, 2, 3, 5, 10, 30, 120])
@pytest.mark.parametrize(
    ("shape", "sizes_per_s"), [((60, 170), 0), ((60, 170), 0.6), ((180, 60), 3), ((180, 60), 6), ((20, 20), 5)]
)
def test_whatever_is_detected_steadily_gets_one_id(rate, shape, sizes_per_s):
    """Someone who stands, a walker, cars at 50 and 100 km/h, and a ball."""
    tracker, random, ids = Tracker(), np.random.default_rng(0), []
    tracker.update(None, None, stamp=0)
    for stamp in np.arange(1, max(12, rate)) / rate:
        box = np.r_[0, 0, shape] + np.tile([100 + sizes_per_s * max(shape) * stamp, 300], 2)
        ids += tracker.update([box + random.normal(0, 0.02, 4) * np.tile(shape, 2)], [0.9], stamp).ids.tolist()
    assert set(ids) == {1}
    assert len(ids) >= 0.7 * max(11, rate)


@pytest.mark.parametrize("period_s", [1, 4])
def test_identical_cartons_each_get_an_id_of_their_own(period_s):
    stage, given = Stage(), {}
    for now_s in np.arange(0, 12 * period_s, 1 / 15):
        on_belt = [number for number in range(12) if 0 <= now_s - period_s * number < 3]
        tracks = stage.frame([Walker(400 * (now_s - period_s * number)) for number in on_belt])
        for track_id, row in zip(tracks.ids, tracks.detection_indices, strict=True):
            given.setdefault(on_belt[row], set()).add(track_id)
    assert list(given.values()) == [{number} for number in range(1, 13)]


@pytest.mark.parametrize("company", [0, 4])
def test_a_step_in_the_light_renumbers_nobody(company):
    stage, walkers = Stage(), [Walker(600), *bystanders(company)]
    known = stage.play(10, *walkers)
    stage.embed = lambda vector: vector + (2 if company else 1) * look(99)  # alone, a larger step may be a stranger
    assert stage.play(5, *walkers) == known


def test_each_in_a_queue_at_a_desk_gets_a_new_id_at_once():
    stage = Stage(rate=10)
    for person in range(8):
        assert stage.play(0.7, Walker(600, seed=person)) == [[person + 1]]
        stage.play(2.3, Walker(600, seed=person))
        stage.play(1.6)


def test_camera_motion_is_followed():
    stage = Stage(embed=None)
    row = [Walker(300 + 80 * index) for index in range(4)]
    stage.play(1, *row)
    tracks = stage.frame([Walker(w.x + 80) for w in row], camera_motion=[[1, 0, 80], [0, 1, 0]])
    assert (tracks.ids.tolist(), tracks.detection_indices.tolist()) == ([1, 2, 3, 4], [0, 1, 2, 3])
    assert np.abs(tracks.velocities).max() < 25


def test_settings_change_without_losing_ids():
    stage, walkers = Stage(), bystanders(3)
    changes = [{"memory.max_prototypes": 8}, {"memory.max_prototypes": 1, "memory.queue_length": 0}]
    for change in [{}, *changes, {"association.host": "ocsort"}, {"tcei.enabled": True}]:
        stage.tracker.configure(Config().updated(change))
        assert stage.play(1, *walkers) == [[1], [2], [3]]


def test_trackers_that_share_a_source_never_repeat_an_id():
    source = IdSource(1000)
    front, rear = Stage(id_source=source), Stage(id_source=source)
    given = [front.play(1, Walker(100)), rear.play(1, Walker(100))]
    front.tracker.reset()
    assert [*given, front.play(1, Walker(100)), rear.play(1, Walker(100))] == [[[1000]], [[1001]], [[1002]], [[1001]]]


def test_few_crops_are_wanted_while_nothing_is_in_doubt():
    tracker, walkers, wanted_count = Stage().tracker, bystanders(10), 0
    for index in range(90):
        wanted = tracker.begin([w.box(0) for w in walkers], [0.9] * 10, stamp=index / 30)
        assert len(tracker.finish([look(walkers[row].seed) for row in wanted])) == 10
        wanted_count += len(wanted)
    assert wanted_count == 10 * 3 / Config().appearance.refresh_s
