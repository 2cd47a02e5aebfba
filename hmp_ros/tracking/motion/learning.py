"""What the tracker learns of its detector and its scene while it runs, so that one configuration serves all.

Box errors differ tenfold between detectors, and dancers keep their course far less than walkers. Only the signs of
errors are used, so a wrong match teaches little.
"""

import math

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.motion.kalman import RATE, VALUE, VALUE_VARIANCE, copy_filter
from hmp_ros.tracking.numerics import clamp, running_mean
from hmp_ros.tracking.state import Detection, Scene, Track

MEDIAN_SURPRISE = 0.674  # of a normal distribution
NOISE_RATE = 0.004
LAG_WEIGHT = 1.0
FORECAST_S = 1.0
FORECAST_RATE = 0.013
LOG_SPEED_LIMITS = (-0.23, 0.0)
SCORE_WINDOW = 2000
TURNOVER_WINDOW_S = 3000.0  # summed over tracks
USUAL_LIFETIME_S = 11.5
CLOSED_WORLD_WEIGHT = 2.0
MAX_CLOSED_WORLD_NATS = 3.0


@compiled
def _sign(is_positive: bool) -> float:
    return 1.0 if is_positive else -1.0


@compiled
def learn_noise(axis: int, surprise: float, last_surprise: float, scene: Scene) -> None:
    """In a well-tuned filter half the surprises are small, and one says nothing about the next."""
    rate = max(NOISE_RATE, 2.0 / (scene.noise_samples + 20))
    too_large = _sign(abs(surprise) > MEDIAN_SURPRISE)
    lagging = LAG_WEIGHT * _sign(surprise * last_surprise > 0)
    scene.log_box_noise[axis] = clamp(scene.log_box_noise[axis] + rate * (too_large - lagging), -2.5, 2.0)
    scene.log_wander[axis] = clamp(scene.log_wander[axis] + rate * (too_large + lagging), -1.5, 2.0)


@compiled
def check_forecast(track: Track, scene: Scene) -> None:
    """Compares where the track is with where it would have been sought, had it been hidden for a second."""
    if scene.now_s - track.forecast_s < FORECAST_S:
        return
    if track.forecast_s > track.born_s:
        scene.forecast_samples += 1
        rate = max(FORECAST_RATE, 3.0 / (scene.forecast_samples + 20))
        for axis in range(4):
            error = track.filter[axis, VALUE] - track.forecast[axis, VALUE]
            too_large = _sign(error**2 > MEDIAN_SURPRISE**2 * track.forecast[axis, VALUE_VARIANCE])
            went_on = _sign(error * track.forecast[axis, RATE] > 0)
            scene.log_speed[axis] = clamp(scene.log_speed[axis] + rate * too_large, *LOG_SPEED_LIMITS)
            scene.log_steadiness[axis] = clamp(scene.log_steadiness[axis] + rate * went_on, -3.0, 1.0)
    track.forecast_s = scene.now_s
    copy_filter(track.forecast, track.filter)


@compiled
def learn_usual_score(detection: Detection, scene: Scene) -> None:
    scene.score_samples += 1
    scene.usual_score = running_mean(scene.usual_score, detection.score, scene.score_samples, SCORE_WINDOW)


@compiled
def count_tracked_time(scene: Scene) -> None:
    scene.tracked_s += min(scene.step_s, 1.0)
    if scene.tracked_s > TURNOVER_WINDOW_S:
        scene.tracked_s, scene.births = scene.tracked_s / 2, scene.births / 2


@compiled
def weakness(detection: Detection, scene: Scene) -> float:
    """How far the score lies below what this detector gives to tracked objects."""
    return max(0.0, scene.usual_score - detection.score)


@compiled
def closed_world_evidence(scene: Scene) -> float:
    """Where few objects come and go, a box is more likely one that is known."""
    lifetime_s = (scene.tracked_s + 2 * USUAL_LIFETIME_S) / (scene.births + 2)
    evidence = CLOSED_WORLD_WEIGHT * math.log(lifetime_s / USUAL_LIFETIME_S)
    return clamp(evidence, -MAX_CLOSED_WORLD_NATS, MAX_CLOSED_WORLD_NATS)
