"""HMP's memory: an identity's prototypes and a tracklet's queue. Equation numbers are the paper's."""

import numpy as np

from hmp_ros.config.tracking import MemoryConfig
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import combine, copy_vector, dot, normalise
from hmp_ros.tracking.state import UNKNOWN, Identity, Tracklet
from hmp_ros.tracking.tables import NONE, Vectors

FREQUENCY_DECAY = 0.9  # the last ten matches count as recent
SUPPORT_POWER = 0.1  # a prototype with a thousandth of the support counts as twice as far


@compiled
def cosine_distance(a: Vectors, b: Vectors) -> float:
    """Equation 4."""
    return max(0.0, 1.0 - dot(a, b))


@compiled
def nearest(entries: Vectors, count: int, vector: Vectors) -> tuple[int, float]:
    """Equations 8 and 15: the nearest of the first `count` entries, and its distance."""
    best, best_distance = NONE, UNKNOWN
    for slot in range(min(count, len(entries))):
        distance = cosine_distance(entries[slot], vector)
        if best == NONE or distance < best_distance:
            best, best_distance = slot, distance
    return best, best_distance


@compiled
def long_distance(identity: Identity, prototypes: Vectors, vector: Vectors, config: MemoryConfig) -> float:
    """Equation 6. A prototype from a few crops may show an occluder, so with `weigh_support` it counts as farther."""
    best, top_support = UNKNOWN, 0.0
    for slot in range(identity.prototype_count):
        top_support = max(top_support, identity.support[slot])
    for slot in range(identity.prototype_count):
        distance = cosine_distance(prototypes[slot], vector)
        if config.weigh_support and identity.support[slot] < top_support:
            distance *= (top_support / identity.support[slot]) ** SUPPORT_POWER
        if best == UNKNOWN or distance < best:
            best = distance
    return best


@compiled
def blend(prototype: Vectors, vector: Vectors, step: float) -> None:
    """Equation 17."""
    combine(prototype, 1 - step, vector, step)
    if not normalise(prototype):  # opposites cancelled
        copy_vector(prototype, vector)


@compiled
def enqueue(tracklet: Tracklet, queue: Vectors, vector: Vectors) -> None:
    """Equation 7: first in, first out."""
    if len(queue):
        copy_vector(queue[tracklet.queue_count % len(queue)], vector)
        tracklet.queue_count += 1


@compiled
def reinforce(
    identity: Identity, prototypes: Vectors, vector: Vectors, reliability: float, now_s: float, config: MemoryConfig
) -> int:
    """Equations 15 to 17: moves the nearest prototype, and returns its slot."""
    slot, _ = nearest(prototypes, identity.prototype_count, vector)
    for other in range(identity.prototype_count):
        identity.frequency[other] *= FREQUENCY_DECAY
    identity.frequency[slot] += 1 - FREQUENCY_DECAY
    identity.support[slot] += reliability
    identity.used_s[slot] = now_s
    step = config.max_step * reliability
    blend(prototypes[slot], vector, max(step, reliability / identity.support[slot]) if config.weigh_support else step)
    return slot


@compiled
def spawn(
    identity: Identity, prototypes: Vectors, vector: Vectors, reliability: float, now_s: float, config: MemoryConfig
) -> None:
    """Adds a prototype, in place of the least valuable when the bank is full."""
    if identity.prototype_count == len(prototypes):
        remove_prototype(identity, prototypes, least_valuable(identity, now_s, config))
    slot = identity.prototype_count
    identity.prototype_count += 1
    copy_vector(prototypes[slot], vector)
    identity.support[slot], identity.frequency[slot], identity.used_s[slot] = (
        max(reliability, 1e-3),
        1 - FREQUENCY_DECAY,
        now_s,
    )


@compiled
def least_valuable(identity: Identity, now_s: float, config: MemoryConfig) -> int:
    """Equation 19, with each statistic as a share of its largest value in the bank."""
    top_support = top_frequency = top_idle_s = 1e-9
    for slot in range(identity.prototype_count):
        top_support, top_frequency = (
            max(top_support, identity.support[slot]),
            max(top_frequency, identity.frequency[slot]),
        )
        top_idle_s = max(top_idle_s, now_s - identity.used_s[slot])
    worst, worst_value = 0, np.inf
    for slot in range(identity.prototype_count):
        value = (
            config.support_weight * identity.support[slot] / top_support
            + config.frequency_weight * identity.frequency[slot] / top_frequency
            - config.idle_weight * (now_s - identity.used_s[slot]) / top_idle_s
        )
        if value < worst_value:
            worst, worst_value = slot, value
    return worst


@compiled
def remove_prototype(identity: Identity, prototypes: Vectors, slot: int) -> None:
    identity.prototype_count -= 1
    last = identity.prototype_count
    copy_vector(prototypes[slot], prototypes[last])
    identity.support[slot], identity.frequency[slot] = identity.support[last], identity.frequency[last]
    identity.used_s[slot] = identity.used_s[last]


@compiled
def merge_near(identity: Identity, prototypes: Vectors, slot: int, max_distance: float) -> None:
    """Merges into `slot`, weighted by support, a prototype that it has come close to."""
    for other in range(identity.prototype_count):
        if other != slot and cosine_distance(prototypes[slot], prototypes[other]) < max_distance:
            identity.support[slot] += identity.support[other]
            identity.frequency[slot] += identity.frequency[other]
            identity.used_s[slot] = max(identity.used_s[slot], identity.used_s[other])
            blend(prototypes[slot], prototypes[other], identity.support[other] / identity.support[slot])
            remove_prototype(identity, prototypes, other)
            return
