"""What a run leaves when it is stopped, or the disk is full."""

import csv
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import pytest
from mcap.reader import make_reader
from offline import scene

from hmp_ros.offline.replay import _Tally
from hmp_ros.offline.scoring.results import read_result
from hmp_ros.offline.writing.files import check_outputs

COLOUR = "--embedder", "colour"


@pytest.mark.parametrize(
    ("stop", "options"),
    [(stop, options) for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) for options in ([], ["--jobs", "2"])],
)
def test_ctrl_c_keeps_what_was_done_as_partial(hmp, tmp_path, stop, options):
    endless = scene.write_sequence(tmp_path / "long", with_images=False)
    hmp("track", endless, "--out", out := tmp_path / "out", "--format", "csv")
    earlier = (out / "long.csv").read_text()
    (endless / "seqinfo.ini").write_text("[Sequence]\nframeRate=8\nseqLength=9000000\n")
    (endless / "det/det.txt").write_text(scene.table("{frame},-1,{box},0.9", 2000))
    command = [sys.executable, "-m", "hmp_ros.cli", "track", endless, "--out", out, "--format", "csv", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        partial, deadline = out / "long.partial.csv", time.monotonic() + 240
        while (
            not (partial.exists() and partial.stat().st_size > 1000)
            and process.poll() is None
            and time.monotonic() < deadline
        ):
            time.sleep(0.05)
        (os.kill if stop == signal.SIGTERM else os.killpg)(process.pid, stop)  # as `kill` does, and as a terminal
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "What was done is in" in log
    assert "Traceback" not in log
    assert (out / "long.csv").read_text() == earlier
    assert len({len(row) for row in csv.reader(partial.read_text().splitlines())}) == 1


def test_a_partial_bag_and_video_are_whole_files(hmp, bag, monkeypatch):
    def add(self, frame, result, add=_Tally.add):
        add(self, frame, result)
        if frame.number == 7:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(_Tally, "add", add)
    hmp("track", bag, *COLOUR, "--out", "r.mcap", "--video", status=130)
    assert {path.name for path in Path().iterdir()} == {"r.partial.mcap", "r.partial.mp4"}
    with Path("r.partial.mcap").open("rb") as file, av.open("r.partial.mp4") as video:
        assert make_reader(file).get_summary().statistics.message_count == 2 * 7 + 1  # the first has events
        assert len(list(video.decode(video=0))) == 7


def test_a_run_under_nohup_outlives_its_terminal(hmp, bag, monkeypatch):
    monkeypatch.setattr(_Tally, "add", lambda *given, add=_Tally.add: add(*given) or signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert "20 frames" in hmp("track", bag, *COLOUR, "--out", "r.txt").log
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.fixture(scope="module")
def long_bag(tmp_path_factory):
    return scene.write_bag(tmp_path_factory.mktemp("data") / "long", scene.messages(300), in_order=True)


@pytest.mark.parametrize("name", ["r.txt", "r.csv", "r.mcap", "r.mp4", "r.mkv", "r.avi"])
def test_a_full_disk_leaves_a_file_that_holds_the_frames_it_is_said_to(hmp, long_bag, name):
    is_video, partial = name[2:] in ("mp4", "mkv", "avi"), Path(name.replace(".", ".partial."))
    arguments = "track", str(long_bag), "--embedder", "none", "--video" if is_video else "--out", name
    hmp(*arguments)
    whole = Path(name).read_bytes()
    room = (len(whole) * 3 // 4,) * 2
    command = sys.executable, "-B", "-m", "hmp_ros.cli", *arguments
    run = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room)
    )
    assert (run.returncode, "File too large" in run.stderr, "Traceback" in run.stderr) == (2, True, False)
    said = int(re.search(rf"after frame (\d+). What was done is in {partial}", run.stderr)[1])
    held = len(scene.read_frames(partial)) if is_video else read_result(partial).table[-1, 0]
    assert 20 < said <= held <= said + 1
    assert Path(name).read_bytes() == whole
    check_outputs([Path(name)], ())  # a rerun may replace both
    assert not list(Path().glob(".*"))
