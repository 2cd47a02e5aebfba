"""What is written."""

import csv
import json
from pathlib import Path

import av
import numpy as np
import pytest
from mcap.reader import make_reader
from offline import scene

from hmp_ros.messages.types import deserialize

COLOUR = "--embedder", "colour"


def test_every_format_holds_the_same_tracks(hmp, bag, sequence):
    scores = []
    for name in "r.txt", "r.csv", "r.mcap":
        hmp("track", bag, *COLOUR, "--out", name)
        scores.append(json.loads(hmp("eval", name, "--truth", sequence, "--json").out))
    assert scores[0]["IDF1"] == 100
    assert [one["HOTA"] for one in scores] == pytest.approx([scores[0]["HOTA"]] * 3, abs=0.2)


def test_the_bag_opens_in_mcaps_own_reader(hmp, bag):
    hmp("track", bag, *COLOUR, "--out", "r.mcap")
    with Path("r.mcap").open("rb") as file:
        found = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {(channel.topic, schema.name, schema.encoding) for schema, channel, _ in found} == {
        ("/tracks", "vision_msgs/msg/Detection2DArray", "ros2msg"),
        ("/track_states", "hmp_ros/msg/TrackArray", "ros2msg"),
        ("/track_events", "hmp_ros/msg/TrackEventArray", "ros2msg"),
    }
    tracks = [
        deserialize(message.data, schema.name) for schema, channel, message in found if channel.topic == "/tracks"
    ]
    assert [one.header for one in tracks] == [scene.header(index) for index in range(scene.LENGTH)]
    assert [box.id for box in tracks[-1].detections] == ["1", "2"]


def test_replay_gives_the_same_bytes(hmp, bag):
    for name in "a.mcap", "b.mcap":
        hmp("track", bag, *COLOUR, "--out", name)
    assert Path("a.mcap").read_bytes() == Path("b.mcap").read_bytes()


def test_no_pictures_or_embeddings_are_stored_unless_asked_for(hmp, bag, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("HMP_CACHE", str(elsewhere))
    monkeypatch.setattr("tempfile.tempdir", str(elsewhere))
    hmp("track", bag, *COLOUR, "--out", "r.mcap")
    assert {path.name for path in tmp_path.rglob("*")} == {"elsewhere", "r.mcap", "r.mcap.json"}
    assert scene.read_topic("r.mcap", "/image_annotated/compressed") == []
    hmp("track", bag, *COLOUR, "--out", "r.mcap", "--images")
    assert len(scene.read_topic("r.mcap", "/image_annotated/compressed")) == scene.LENGTH


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.mov", "v.avi"])
def test_the_video_shows_the_tracks_at_their_times(hmp, sequence, name):
    for _ in range(2):  # its own earlier video may be replaced
        hmp("track", sequence, "--detections", *COLOUR, "--video", name)
    with av.open(name) as video:
        frames = list(video.decode(video=0))
    assert np.diff(sorted(frame.time for frame in frames)) == pytest.approx([1 / scene.RATE_HZ] * (scene.LENGTH - 1))
    assert frames[0].time == 0 or name.endswith(".avi")  # which has no times of its own
    change = np.abs(frames[0].to_ndarray(format="bgr24").astype(int) - scene.image(0)).max(axis=2)
    assert change[48, 12:28].mean() > 40  # the lower edge of a box
    assert change[55:65, 50:100].mean() < 10


def test_the_video_survives_odd_and_changing_sizes(hmp, tmp_path):
    sizes = iter([(119, 159)] * 10 + [(100, 140)] * 10)
    entries = scene.messages(encode=lambda picture, at: scene.png(picture[tuple(map(slice, next(sizes)))], at))
    hmp("track", scene.write_bag(tmp_path / "bag", entries), *COLOUR, "--video", "v.mp4")
    with av.open("v.mp4") as video:
        assert [(frame.width, frame.height) for frame in video.decode(video=0)] == [(160, 120)] * scene.LENGTH


def test_a_class_name_stays_text_in_a_spreadsheet(hmp, tmp_path):
    entries = [("/boxes", scene.time_s(0), scene.detections(0, scene.header(0), label='=1+1,"é'))]
    hmp("track", scene.write_bag(tmp_path / "bag", entries), "--classes", "all", "--out", "r.csv")
    rows = list(csv.DictReader(Path("r.csv").read_text("utf-8").splitlines()))
    assert [row["class_name"] for row in rows] == ["'=1+1,\"é"] * 2
