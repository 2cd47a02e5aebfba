"""16-bit images: steady from frame to frame, and with contrast where the scene is."""

import cv2
import numpy as np
import pytest
from vision.helpers import settings

from hmp_ros.messages.types import make
from hmp_ros.pipeline import Frame, Models, Pipeline
from hmp_ros.vision.images import decode_image
from hmp_ros.vision.levels import Levels

RATE_HZ = 30


@pytest.fixture
def grey(street):
    return cv2.cvtColor(street, cv2.COLOR_BGR2GRAY).astype(float)


def message(values, encoding="mono16"):
    (height, width), data = values.shape[:2], np.frombuffer(values.astype("<u2").tobytes(), np.uint8)
    fields = {"height": height, "width": width, "step": len(data) // height, "encoding": encoding, "data": data}
    return make("sensor_msgs/msg/Image", **fields)


def shown(frames, rate_hz=RATE_HZ):
    levels = Levels()
    return [decode_image(message(each), levels, index / rate_hz)[..., 0] for index, each in enumerate(frames)]


def marked(values, value, where=np.s_[:60, :80]):
    values = values.copy()
    values[where] = value
    return values


def largest_step(pictures):
    """Of the brightness away from the marks."""
    return np.abs(np.diff([picture[100:].mean() for picture in pictures])).max()


@pytest.mark.parametrize("encoding", ["mono16", "bgr16", "bayer_rggb16"])
@pytest.mark.parametrize("stuck", [np.s_[0, 0], np.s_[240, 320], np.s_[:, 320], np.s_[0], np.s_[::40, ::40]])
def test_stuck_pixels_and_lines_change_only_themselves(street, grey, encoding, stuck):
    values = 4 * (street.astype(int) if encoding == "bgr16" else grey)
    clean, spoilt = (decode_image(message(each, encoding)) for each in (values, marked(values, 65535, stuck)))
    assert (clean != spoilt).mean() < 0.01
    assert (spoilt >= clean).all()


@pytest.mark.parametrize("edge", [256, 1024, 4096, 16384])
def test_a_brightest_value_that_hovers_at_a_power_of_two_does_not_flicker(grey, edge):
    frames = [marked(grey * edge / 300, edge + (-1) ** index * edge / 200) for index in range(10)]
    assert largest_step(shown(frames)) < 1
    assert largest_step([shown([frame])[0] for frame in frames]) < 3


@pytest.mark.parametrize("frames_on", [1, 3, 15])
def test_a_blinking_lamp_in_a_dim_room_does_not_flicker(grey, frames_on):
    frames = [marked(3 * grey, 4095 * (index // frames_on % 2)) for index in range(60)]
    assert largest_step(shown(frames)) < 6  # of about 100


def test_a_camera_keeps_its_bits_when_the_light_goes_and_after_one_bad_frame(grey):
    noise = np.random.default_rng(0).integers(0, 65536, grey.shape)
    *_, after_noise, dim = shown([16 * grey, noise, 16 * grey, 2 * grey])
    np.testing.assert_array_equal(after_noise, grey)
    np.testing.assert_array_equal(dim, grey // 8)


def test_a_light_that_comes_on_is_shown_at_once(grey):
    assert (shown([grey, 16 * grey])[1] == 255).mean() < 0.1


def test_a_camera_set_to_fewer_bits_is_followed(grey):
    assert shown([256 * grey, *[16 * grey] * 5], rate_hz=1 / 60)[-1].mean() > 0.9 * grey.mean()


THERMAL = {
    "centikelvin": lambda grey: 29000 + 6 * grey,
    "14 bits": lambda grey: 7900 + 2 * grey,
    "across a power of two": lambda grey: 8100 + grey,
    "faint": lambda grey: 22000 + grey / 3,
    "dead and stuck pixels": lambda grey: marked(marked(7900 + grey, 0, np.s_[::32, ::32]), 65535, np.s_[8::32, ::32]),
    "a stove": lambda grey: marked(7900 + 2 * grey, 16383, np.s_[300:, :300]),
    "a cold sky": lambda grey: marked(29000 + 6 * grey, 24000, np.s_[:60]),
    "rectified": lambda grey: marked(7900 + 2 * grey, 0, np.s_[:, :40]),
}


@pytest.mark.parametrize("kind", THERMAL)
def test_people_are_found_in_a_narrow_band(nano, grey, kind):
    config = settings(detector=nano["detector.model"])
    result = Pipeline(config, Models.load(config)).process(Frame(0, decode_image(message(THERMAL[kind](grey)))))
    assert (result.detections.scores > 0.5).sum() >= 5


@pytest.mark.parametrize("kind", THERMAL)
def test_a_narrow_band_keeps_its_contrast(grey, kind):
    middle = np.s_[100:300, 100:]
    assert shown([THERMAL[kind](grey)])[0][middle].std() > 0.7 * grey[middle].std()


def test_a_red_scene_is_not_overexposed_in_a_mosaic():
    mosaic = np.tile([[4000, 300], [300, 200]], (24, 32))
    assert decode_image(message(mosaic, "bayer_rggb16"))[9, 9].tolist() == [12, 18, 250]


def test_a_thermal_picture_stays_as_it_is_through_a_hot_object_and_a_recalibration(grey):
    scene = 7900 + 2 * grey
    pictures = shown([scene, marked(scene, 15000), scene, scene + 900, scene + 900, scene - 700])
    assert pictures[0].std() > 0.7 * grey.std()
    assert largest_step(pictures) < 2


def test_a_blank_wall_is_not_turned_into_noise_and_a_simulated_one_shows_who_stands_before_it():
    wall = np.random.default_rng(0).normal(8000, 2, (120, 160))
    assert shown([wall])[0].std() < 8
    (picture,) = shown([marked(np.full((120, 160), 29300), 30600, np.s_[40:80, 70:80])])
    assert int(picture[60, 75]) - picture[0, 0] > 150
    assert [shown([np.full((2, 2), value)])[0][0, 0] for value in (0, 4095, 65535)] == [0, 255, 255]
