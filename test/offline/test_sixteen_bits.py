"""A recording's 16-bit frames share one scale."""

from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from offline import scene

from hmp_ros.config import Config
from hmp_ros.offline.reading.opening import open_recording
from hmp_ros.offline.reading.source import Source

GREY = scene.image(0)[..., 1].astype(np.uint16)
FRAMES = [16 * GREY, 2 * GREY]  # 12 bits, and then the light goes


def as_folder(path):
    path.mkdir()
    for index, frame in enumerate(FRAMES):
        cv2.imwrite(str(path / f"{index}.png"), frame)
    return path


def as_bag(path):
    pictures = (scene.png(frame, scene.header(index)) for index, frame in enumerate(FRAMES))
    return scene.write_bag(path, [("/image/compressed", scene.time_s(n), each) for n, each in enumerate(pictures)])


def as_video(path):
    with av.open(str(path := path.with_suffix(".mkv")), "w") as container:
        stream = container.add_stream("ffv1", scene.RATE_HZ, width=scene.WIDTH, height=scene.HEIGHT, pix_fmt="gray16le")
        for frame in *(av.VideoFrame.from_ndarray(each, "gray16le") for each in FRAMES), None:
            container.mux(stream.encode(frame))
    return path


@pytest.mark.parametrize("write", [as_folder, as_bag, as_video])
def test_a_dim_frame_is_not_taken_for_fewer_bits(write, tmp_path):
    with closing(open_recording(Source(write(tmp_path / "night")), Config())) as recording:
        np.testing.assert_array_equal([frame.image[..., 0] for frame in recording.frames()], [GREY, GREY // 8])
