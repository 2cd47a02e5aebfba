"""Many recordings, here and on a Dask cluster."""

import os
import shutil
from pathlib import Path

import pytest
from offline import scene

from hmp_ros.config import Config
from hmp_ros.offline.batch import run_batch
from hmp_ros.offline.job import Job
from hmp_ros.offline.reading.finding import find_recordings
from hmp_ros.offline.reading.source import Source

TRACK = "track", "night", "--embedder", "colour", "--out", "night/results"


@pytest.fixture
def night(bag, tmp_path):
    for name in "a", "c":
        shutil.copytree(bag, tmp_path / "night" / name)
    (tmp_path / "night/b.mcap").write_text("not a bag")


def assert_the_good_ones_went_through(run, expected):
    assert "b failed: " in run.log
    assert "is not an MCAP" in run.log
    assert {path.name: path.read_text() for path in Path("night/results").glob("*.txt")} == dict.fromkeys(
        ("a.txt", "c.txt"), expected
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_broken_bag_does_not_stop_the_rest(hmp, night, expected, jobs):
    assert_the_good_ones_went_through(hmp(*TRACK, "--jobs", jobs, status=1), expected)
    assert "Skipping 2 of 3" in hmp(*TRACK, status=1).log


def test_a_rerun_does_only_what_has_changed(hmp, night):
    Path("night/b.mcap").unlink()

    def redone(*options):
        return sorted(
            line.split("/")[2][0]
            for line in hmp(*TRACK, "--format", "mcap", *options).log.splitlines()
            if " IDs, " in line
        )

    assert redone() == ["a", "c"]
    assert redone() == []
    Path("night/results/a.mcap").unlink()
    assert redone() == ["a"]
    os.utime("night/c/walk.mcap", (1, 1))
    assert redone() == ["c"]
    assert redone("--set", "tracker.start_score=0.5") == ["a", "c"]


@pytest.mark.parametrize("source", ["walk", "walk/img1", "walk/video.mp4", "walk/det/det.txt"])
@pytest.mark.parametrize(("name", "old", "new"), [("seqinfo.ini", "Rate=8", "Rate=9"), ("det/det.txt", "0.9", "0.8")])
def test_a_rerun_notices_other_detections_and_another_frame_rate(hmp, sequence, source, name, old, new):
    shutil.copytree(sequence, "walk")
    scene.write_video(Path("walk/video.mp4"))
    arguments = "track", source, "--detections", "--embedder", "none", "--out", "results"
    hmp(*arguments)
    assert "Skipping" in hmp(*arguments).log
    before = (file := Path("walk", name)).stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Skipping" not in hmp(*arguments).log


def lay_out(*names):
    for path in map(Path("site").joinpath, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def found(**options):
    return {name: str(path) for path, name in find_recordings(Path("site"), **options).items()}


def test_every_video_in_and_below_a_folder_is_found_and_the_rest_named(hmp, caplog):
    lay_out("door.mp4", "door.flv", "mon/gate.MTS", "tue/gate.MTS", "tue/a_1.bag", "1.jpg", "2.jpg", "3.jpg", "x.h266")
    Path("site/mon/up").symlink_to("..")
    assert set(found()) == {"door.mp4", "door.flv", "mon-gate", "tue-gate", "tue"}
    assert "left out x.h266, 1.jpg, 2.jpg, 3.jpg" in caplog.text


def test_a_video_beside_a_folders_frames_is_tracked_or_named(hmp, caplog):
    lay_out("door.mp4", *(f"{number}.png" for number in range(10)))
    assert found() == {"site": "site", "door": "site/door.mp4"}
    assert found(prefer_one=True) == {"site": "site"}
    assert "left out door.mp4" in caplog.text


def test_a_sequence_is_one_recording_and_its_other_videos_are_named(hmp, caplog):
    lay_out("seqinfo.ini", "video.mp4", "img1/1.png", "gt/gt.txt", "other.mp4")
    assert found() == {"site": "site"}
    assert "left out other.mp4." in caplog.text


def test_what_hmp_wrote_into_a_folder_is_not_tracked_again(hmp, bag):
    for day in "mon", "tue":
        shutil.copytree(bag, f"site/{day}/walk")
    hmp("track", "site", "--embedder", "none", "--out", "site/results", "--format", "mcap", "--video", "site/videos")
    assert {path.name for path in Path("site/videos").iterdir()} == {"mon-walk.mp4", "tue-walk.mp4"}
    assert set(found()) == {"mon-walk", "tue-walk"}


class _Fatal(Job):
    def fingerprint(self):
        os._exit(1)


def test_a_worker_that_dies_costs_one_recording(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    source = Source(scene.write_sequence(tmp_path / "walk", with_images=False))
    jobs = [kind(source, Config(), tmp_path / f"{n}.txt") for n, kind in enumerate([_Fatal, Job, Job])]
    assert run_batch(jobs, processes=2) == jobs[:1]
    assert (tmp_path / "1.txt").read_text() == (tmp_path / "2.txt").read_text() != ""


def test_two_recordings_of_one_name_are_refused(hmp, bag, sequence):
    assert "would both be named walk" in hmp("track", bag, sequence, "--out", "out", status=2).error


def test_real_dask_workers_on_loopback(hmp, night, expected, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "workers").mkdir()
    monkeypatch.chdir(tmp_path / "workers")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path / "workers")}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        monkeypatch.chdir(tmp_path)
        assert_the_good_ones_went_through(hmp(*TRACK, "--scheduler", cluster.scheduler_address, status=1), expected)
    assert "Skipping 2 of 3" in hmp(*TRACK, status=1).log
