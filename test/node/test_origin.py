from hmp_ros.node.inputs.origin import FrameTimes, OneCamera


def accepted(frame_ids):
    camera = OneCamera()
    return "".join(name for index, name in enumerate(frame_ids) if camera.accepts(name, index / 10))


def test_a_renamed_camera_loses_no_frame():
    assert accepted("aaabbbcdef") == "aaabbbcdef"


def test_of_cameras_that_take_turns_the_first_is_kept_until_it_stops():
    assert accepted("abc" * 20) == "abc" + "a" * 19
    assert accepted("abab" + "b" * 40).startswith("aba" + "b" * 20)


def test_frames_are_timed_by_arrival_only_until_the_stamps_move():
    times = FrameTimes()
    frames = [(0, 50.0), (0, 50.25), (0, 50.5), (7, 51.0), (7, 51.25), (0, 52.0)]
    assert [times.time_of(*frame) for frame in frames] == [0, 0.25, 0.5, 7, 7, 0]
