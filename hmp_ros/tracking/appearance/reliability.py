"""HMP's joint reliability score. Equation numbers are the paper's."""

import math

from hmp_ros.config.tracking import ReliabilityConfig
from hmp_ros.tracking.compiled import compiled


@compiled
def soft_step(value: float, midpoint: float, width: float) -> float:
    """Equations 9 and 11: near 1 well below the midpoint, near 0 well above it."""
    return 1 / (1 + math.exp(min((value - midpoint) / width, 50.0)))


@compiled
def joint_reliability(long_distance: float, mahalanobis: float, score: float, config: ReliabilityConfig) -> float:
    """Equation 13, with equation 12's detection score."""
    appearance = config.appearance_weight * soft_step(
        long_distance, config.appearance_midpoint, config.appearance_width
    )
    motion = config.motion_weight * soft_step(mahalanobis, config.motion_midpoint, config.motion_width)
    total_weight = config.appearance_weight + config.motion_weight + config.score_weight
    return (appearance + motion + config.score_weight * score) / total_weight
