"""A video gives the picture, the times and the frame numbers that a player shows."""

import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from offline import scene
from offline.scene import read_frames as frames


def test_a_video_keeps_its_uneven_times(tmp_path):
    stamps = [0.0, 0.04, 0.08, 0.9, 0.93, 2.5]
    video = scene.write_video(tmp_path / "v.mkv", stamps)
    assert [frame.stamp for frame in frames(video)] == stamps
    assert [frame.stamp for frame in frames(video, rate_hz=4)] == [0, 0.25, 0.5, 0.75, 1, 1.25]


@pytest.mark.parametrize(
    ("name", "codec"), [("v.avi", "libx264"), ("v.avi", "mjpeg"), ("v.ts", "libx264"), ("v.h264", "libx264")]
)
def test_other_containers_give_even_times(tmp_path, name, codec):
    stamps = [frame.stamp for frame in frames(scene.write_video(tmp_path / name, codec=codec))]
    assert np.diff(stamps) == pytest.approx([1 / scene.RATE_HZ] * (scene.LENGTH - 1))


def test_a_phone_video_stands_as_opencv_shows_it(tmp_path):
    video = scene.write_video(tmp_path / "v.mp4", rotation=-90)
    assert np.array_equal(frames(video)[0].image, np.rot90(scene.image(0), -1))
    assert np.array_equal(frames(video)[0].image, cv2.VideoCapture(str(video)).read()[1])


def test_a_cut_video_is_read_as_far_as_it_goes(tmp_path, caplog):
    video = scene.write_video(tmp_path / "v.avi", codec="mjpeg")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    assert 8 < len(frames(video)) < scene.LENGTH
    assert "of the 20 frames that it announces" in caplog.text


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_mirrored_video_is_mirrored_after_it_is_turned(tmp_path, rotation):
    video = scene.write_video(tmp_path / "v.mp4", rotation=rotation, mirrored=True)
    assert np.array_equal(frames(video)[0].image, np.rot90(scene.image(0), rotation // 90)[:, ::-1])


@pytest.mark.parametrize(
    ("name", "pixel_shape", "rotation", "size"),
    [
        ("v.mp4", 2, 0, (160, 120)),
        ("v.ts", 2, 0, (160, 120)),
        ("v.mkv", Fraction(1, 2), 0, (320, 240)),
        ("v.mp4", 2, 90, (120, 160)),
    ],
)
def test_pixels_are_made_square(tmp_path, name, pixel_shape, rotation, size):
    video = scene.write_video(tmp_path / name, codec="libx264", rotation=rotation, pixel_shape=pixel_shape)
    shown, image = cv2.resize(np.rot90(scene.image(0), rotation // 90), size), frames(video)[0].image
    assert image.shape == shown.shape
    assert cv2.absdiff(image, shown).mean() < 8


def halved(row):
    table = np.loadtxt(scene.table(row).splitlines(), delimiter=",")
    table[:, [2, 4]] /= 2
    return table


def test_detections_in_the_stored_pixels_get_the_stored_picture(tmp_path):
    video = scene.write_video(tmp_path / "v.mp4", pixel_shape=2)
    np.savetxt(tmp_path / "stored.txt", halved("{frame},-1,{box},0.9"))
    (tmp_path / "shown.txt").write_text(scene.table("{frame},-1,{box},0.9"))
    for name, width in ("stored.txt", 80), ("shown.txt", 160):
        assert frames(video, detections=str(tmp_path / name))[0].image.shape == (120, width, 3)


def test_labels_may_be_in_the_stored_or_the_shown_pixels(hmp, sequence):
    scene.write_video(Path("v.mp4"), pixel_shape=2)
    hmp("track", "v.mp4", "--detections", sequence / "det/det.txt", "--embedder", "colour", "--out", "r.txt")
    np.savetxt("stored.txt", halved("{frame},{id},{box},1"))
    for truth in sequence, "stored.txt":
        assert json.loads(hmp("eval", "r.txt", "--truth", truth, "--json").out)["IDF1"] == 100


def packets_of(video):
    """Frame number, position and size."""
    with av.open(str(video)) as container:
        packets = sorted((packet.pts, packet.pos, packet.size) for packet in container.demux(video=0) if packet.size)
    return {number: packet[1:] for number, packet in enumerate(packets, 1)}


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("lost", [[8], [3, 4, 5, 14]])
def test_frames_lost_from_a_transport_stream_shift_no_others(tmp_path, caplog, codec, lost):
    video = scene.write_video(tmp_path / "v.ts", [n / 25 for n in range(20)], codec, g="1")
    whole, packets, content = frames(video), packets_of(video), video.read_bytes()
    for number in reversed(lost):
        content = content[: packets[number][0]] + content[packets[number + 1][0] :]
    video.write_bytes(content)
    found = frames(video)
    assert [frame.number for frame in found] == [number for number in range(1, 21) if number not in lost]
    assert all(np.array_equal(frame.image, whole[frame.number - 1].image) for frame in found)
    assert f"skipping frame {lost[0]}, and any like it: it is missing" in caplog.text


@pytest.mark.parametrize("lost", range(4, 12))
def test_a_lost_frame_that_others_are_predicted_from_shifts_none(tmp_path, lost):
    video = scene.write_video(tmp_path / "v.ts", [n / 25 for n in range(40)], "mpeg4", bf="2")
    numbers, packets, content = {one.stamp: one.number for one in frames(video)}, packets_of(video), video.read_bytes()
    end = min(start for start, _ in packets.values() if start > packets[lost][0])
    video.write_bytes(content[: packets[lost][0]] + content[end:])
    found = frames(video)
    assert 30 < len(found) < 40
    assert [frame.number for frame in found] == [numbers[frame.stamp] for frame in found]


def test_joined_transport_streams_lose_no_frame(tmp_path):
    video = scene.write_video(tmp_path / "v.ts", codec="libx264")
    video.write_bytes(2 * video.read_bytes())
    assert [frame.number for frame in frames(video)] == list(range(1, 2 * scene.LENGTH + 1))


@pytest.mark.parametrize(
    "stamps",
    [[0, 0.04, 0.1, 0.13, 0.24, 0.3, 0.52, 0.55], [0, 0.04, 0.08, 0.12, 3600, 3600.04, 3600.08, 3600.12]],
    ids=["uneven camera", "clock jump"],
)
def test_other_gaps_in_a_transport_stream_are_no_lost_frames(tmp_path, stamps):
    video = scene.write_video(tmp_path / "v.ts", stamps, "libx264", bf="0")
    assert [frame.number for frame in frames(video)] == list(range(1, 9))


def test_a_damaged_frame_shifts_none_that_are_decoded_out_of_order(tmp_path):
    video = scene.write_video(tmp_path / "v.mp4", codec="libx264")
    (start, size), content = packets_of(video)[10], bytearray(video.read_bytes())
    content[start : start + size] = b"\xff" * size
    video.write_bytes(content)
    found = frames(video)
    assert 10 < len(found) < scene.LENGTH
    assert [frame.number for frame in found] == [1 + frame.stamp * scene.RATE_HZ for frame in found]
