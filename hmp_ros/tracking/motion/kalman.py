"""A Kalman filter in continuous time, with damped velocity and noise that follows the detection's score (NSA).

Centre x, centre y, width and height are filtered apart. A filter is 4 x 5: a row for each, with the columns below.
Noises are in multiples of the box's longer side, so that near and far objects share them.
"""

import math

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.boxes import size_of
from hmp_ros.tracking.state import HEIGHT, WIDTH, Detection, Floats, Scene, Settings, Table, X, Y

VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
DECAY, REACH = 0, 1  # a transition has these two columns, then the three of the added covariance
MIN_SIDE_PX = 1e-3

# For each row of the filter, as factors on the settings
WANDER_FACTORS = (1.0, 1.0, 2.6, 2.6)
SPEED_FACTORS = (1.0, 0.18, 0.3, 0.3)
START_SPEED_FACTORS = (3.9, 1.2, 0.3, 0.3)
STEADINESS_FACTORS = (1.0, 1.0, 0.16, 0.16)
MIN_BOX_NOISE = 0.014
MIN_WANDER = 0.012
SCORE_SLACK = 0.029  # even a box with a score of 1 has some error
OUTLIER_TOLERANCE = 1.4  # degrees of freedom of the box's error


@compiled
def box_of(state: Floats) -> Floats:
    return state[:, VALUE]


@compiled
def copy_filter(target: Floats, source: Floats) -> None:
    for axis in range(4):
        for column in range(5):
            target[axis, column] = source[axis, column]


@compiled
def transition_over(seconds: float, scene: Scene, settings: Settings) -> Floats:
    """The exact step of an Ornstein-Uhlenbeck velocity plus a random walk, for an object of size 1."""
    transition = np.empty((4, 5))
    for axis in range(4):
        steadiness_s = settings.motion.steadiness_s * STEADINESS_FACTORS[axis] * math.exp(scene.log_steadiness[axis])
        speed = settings.motion.speed * SPEED_FACTORS[axis] * math.exp(scene.log_speed[axis])
        wander = max(MIN_WANDER, settings.motion.wander * WANDER_FACTORS[axis] * math.exp(scene.log_wander[axis]))
        lost = -math.expm1(-seconds / steadiness_s)
        spread = max(0.0, 2 * (seconds / steadiness_s - lost) - lost**2)
        transition[axis, DECAY] = 1 - lost
        transition[axis, REACH] = steadiness_s * lost
        transition[axis, VALUE_VARIANCE] = (speed * steadiness_s) ** 2 * spread + wander**2 * seconds
        transition[axis, COVARIANCE] = speed**2 * steadiness_s * lost**2
        transition[axis, RATE_VARIANCE] = speed**2 * lost * (2 - lost)
    return transition


@compiled
def predict(state: Floats, transition: Floats) -> None:
    size_squared = size_of(box_of(state)) ** 2
    for axis in range(4):
        decay, reach = transition[axis, DECAY], transition[axis, REACH]
        covariance, rate_variance = state[axis, COVARIANCE], state[axis, RATE_VARIANCE]
        moved = state[axis, VALUE] + reach * state[axis, RATE]
        state[axis, VALUE] = moved if axis < WIDTH else max(moved, state[axis, VALUE] / 2, MIN_SIDE_PX)
        state[axis, RATE] *= decay
        state[axis, VALUE_VARIANCE] += reach * (2 * covariance + reach * rate_variance)
        state[axis, COVARIANCE] = decay * (covariance + reach * rate_variance)
        state[axis, RATE_VARIANCE] = decay**2 * rate_variance
        for column in range(VALUE_VARIANCE, RATE_VARIANCE + 1):
            state[axis, column] += size_squared * transition[axis, column]


@compiled
def is_camera_move(warp: Floats) -> bool:
    """False for no move, and for a failed estimate: no camera mirrors, halves or doubles its image in one frame."""
    determinant = warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]
    change = (warp[0, 0] - 1) ** 2 + warp[0, 1] ** 2 + warp[1, 0] ** 2 + (warp[1, 1] - 1) ** 2
    shift = abs(warp[0, 2]) + abs(warp[1, 2])
    return bool(0.25 < determinant < 4 and change < 4 and 0 < change + shift < 1e5)


@compiled
def _zoom(warp: Floats, axis: int) -> float:
    return math.sqrt(warp[0, axis] ** 2 + warp[1, axis] ** 2)


@compiled
def warp_box(box: Floats, warp: Floats) -> None:
    x, y = box[X], box[Y]
    box[X] = warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]
    box[Y] = warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]
    box[WIDTH] *= _zoom(warp, X)
    box[HEIGHT] *= _zoom(warp, Y)


@compiled
def warp_filter(state: Floats, warp: Floats, parallax: float) -> None:
    """Follows the camera. Objects lie at other depths than the background, so that share of the shift is error."""
    x, y, rate_x, rate_y = state[X, VALUE], state[Y, VALUE], state[X, RATE], state[Y, RATE]
    warp_box(box_of(state), warp)
    for axis in range(WIDTH):
        zoom = _zoom(warp, axis)
        state[axis, RATE] = warp[axis, 0] * rate_x + warp[axis, 1] * rate_y
        state[axis + WIDTH, RATE] *= zoom
        for column in range(VALUE_VARIANCE, RATE_VARIANCE + 1):
            state[axis, column] *= zoom**2
            state[axis + WIDTH, column] *= zoom**2
    state[X, VALUE_VARIANCE] += (parallax * (state[X, VALUE] - x)) ** 2
    state[Y, VALUE_VARIANCE] += (parallax * (state[Y, VALUE] - y)) ** 2


@compiled
def set_box_noises(detections: Table, scene: Scene, settings: Settings) -> None:
    """A box's error grows with what its score lacks, compared with this detector's usual score."""
    for axis in range(4):
        noise = max(MIN_BOX_NOISE, settings.motion.box_noise * math.exp(scene.log_box_noise[axis]))
        for detection in detections:
            usual_score = scene.usual_score if scene.score_samples else detection.score
            unsure = (SCORE_SLACK + 1 - detection.score) / (SCORE_SLACK + 1 - usual_score)
            detection.noise[axis] = (noise * unsure * size_of(detection.box)) ** 2


@compiled
def measurement_variance(state: Floats, detection: Detection, axis: int, scene: Scene) -> float:
    squared_rate = state[axis, RATE] ** 2 + state[axis, RATE_VARIANCE]
    return float(detection.noise[axis] + squared_rate * scene.timing_error_s**2)


@compiled
def start_filter(state: Floats, detection: Detection, settings: Settings) -> None:
    for axis in range(4):
        state[axis, VALUE], state[axis, RATE] = detection.box[axis], 0.0
        state[axis, VALUE_VARIANCE], state[axis, COVARIANCE] = detection.noise[axis], 0.0
        state[axis, RATE_VARIANCE] = (settings.motion.speed * START_SPEED_FACTORS[axis] * size_of(detection.box)) ** 2


@compiled
def correct(state: Floats, axis: int, measured: float, variance: float) -> None:
    innovation, total = measured - state[axis, VALUE], state[axis, VALUE_VARIANCE] + variance
    value_gain, rate_gain = state[axis, VALUE_VARIANCE] / total, state[axis, COVARIANCE] / total
    state[axis, VALUE] += value_gain * innovation
    state[axis, RATE] += rate_gain * innovation
    state[axis, RATE_VARIANCE] -= rate_gain * state[axis, COVARIANCE]
    state[axis, COVARIANCE] *= variance / total
    state[axis, VALUE_VARIANCE] *= variance / total


@compiled
def observe(state: Floats, detection: Detection, axis: int, scene: Scene) -> float:
    """Corrects one row and returns the surprise. The larger that is, the less the box counts: occluders cut boxes."""
    variance = measurement_variance(state, detection, axis, scene)
    surprise: float = (detection.box[axis] - state[axis, VALUE]) / math.sqrt(state[axis, VALUE_VARIANCE] + variance)
    distrust = max(1.0, (OUTLIER_TOLERANCE + surprise**2) / (OUTLIER_TOLERANCE + 1))
    correct(state, axis, detection.box[axis], variance * distrust)
    return surprise
