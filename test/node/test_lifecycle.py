import signal
import sys

import pytest
from lifecycle_msgs.msg import Transition
from ros_harness import WARN, WEIGHT_FREE, Feed, clip_frames, detections, raw_image
from sensor_msgs.msg import Image

ONE = [[100, 100, 150, 250]]


def test_a_manager_takes_the_node_round_its_states(ros):
    ros.start(WEIGHT_FREE | {"autostart": False}, wait=False)
    ros.status("Unconfigured", WARN)
    assert not ros.transition(id=Transition.TRANSITION_ACTIVATE)
    assert ros.transition("configure")
    assert ros.transition("activate")
    feed = Feed(ros)
    assert feed.watch(ONE, 0) == [1]

    assert ros.transition("deactivate")
    ros.wait_for(lambda: not feed.detections.get_subscription_count())
    ros.status("Inactive", WARN)
    assert ros.transition("activate")
    ros.wait_for(feed.detections.get_subscription_count)
    assert feed.watch(ONE, 0.5) == [1]

    assert all(map(ros.transition, ["deactivate", "cleanup", "configure", "activate"]))
    ros.status("Tracking")
    assert feed.watch(ONE, 1.0) == [2]
    assert ros.transition("shutdown")
    assert ros.state() == "finalized"


def test_a_failed_configure_says_why_and_can_be_repaired(ros, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(b"not a model")
    node = ros.start(WEIGHT_FREE | {"autostart": False, "detector.model": str(tmp_path / "broken.onnx")}, wait=False)

    assert not ros.transition("configure")
    assert "broken.onnx" in node.log
    assert ros.set({"detector.model": "external"}).successful
    assert ros.transition("configure")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_work_exits_cleanly(ros, stop):
    node = ros.start()
    feed = Feed(ros, image_type=Image)
    frame = clip_frames(1)[0]
    feed.answer(raw_image(frame, 0), detections(ONE, 0))
    feed.send(raw_image(frame, 0.1), detections(ONE, 0.1))

    node.send_signal(stop)
    node.send_signal(stop)  # ros2 launch repeats the terminal's

    assert node.wait(60) == 0
    assert "Traceback" not in node.log
    assert "ERROR" not in node.log


def test_ctrl_c_inside_a_callback_lets_it_end(ros):
    interrupted = (
        "import signal, sys; from hmp_ros.node import main, rig\n"
        "def tick(_): signal.raise_signal(signal.SIGINT); print('to its end', flush=True)\n"
        "rig.Rig.tick = tick; sys.exit(main.main())"
    )
    node = ros.start(wait=False, command=[sys.executable, "-c", interrupted])
    ros.wait_for(lambda: node.poll() is not None)
    assert (node.returncode, "to its end" in node.log) == (0, True)
