"""HMP's appearance memory of one track: long-term prototypes and a short queue. Equation numbers are the paper's."""

import numpy as np

from hmp_ros.config.tracking import MemoryConfig
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import copy_vector, normalise
from hmp_ros.tracking.state import NONE, UNKNOWN, Track, Vectors

FREQUENCY_DECAY = 0.9
SUPPORT_POWER = 0.1


@compiled
def cosine_distance(a: Vectors, b: Vectors) -> float:
    """Equation 4."""
    product = np.float32(0)
    for index in range(len(a)):
        product += a[index] * b[index]
    return max(0.0, 1.0 - float(product))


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
def long_distance(track: Track, prototypes: Vectors, vector: Vectors, config: MemoryConfig) -> float:
    """Equation 6. A prototype from a few crops may show an occluder, so with `weigh_support` it counts as farther."""
    best, top_support = UNKNOWN, 0.0
    for slot in range(track.prototype_count):
        top_support = max(top_support, track.support[slot])
    for slot in range(track.prototype_count):
        distance = cosine_distance(prototypes[slot], vector)
        if config.weigh_support and track.support[slot] < top_support:
            distance *= (top_support / track.support[slot]) ** SUPPORT_POWER
        if best == UNKNOWN or distance < best:
            best = distance
    return best


@compiled
def blend(prototype: Vectors, vector: Vectors, step: float) -> None:
    """Equation 17."""
    share = np.float32(step)
    for index in range(len(prototype)):
        prototype[index] += share * (vector[index] - prototype[index])
    if not normalise(prototype):  # opposites cancelled
        copy_vector(prototype, vector)


@compiled
def enqueue(track: Track, queue: Vectors, vector: Vectors) -> None:
    """Equation 7: first in, first out."""
    if len(queue):
        copy_vector(queue[track.queue_count % len(queue)], vector)
        track.queue_count += 1


@compiled
def reinforce(
    track: Track, prototypes: Vectors, vector: Vectors, reliability: float, now_s: float, config: MemoryConfig
) -> int:
    """Equations 15 to 17: moves the nearest prototype, and returns its slot."""
    slot, _ = nearest(prototypes, track.prototype_count, vector)
    for other in range(track.prototype_count):
        track.frequency[other] *= FREQUENCY_DECAY
    track.frequency[slot] += 1 - FREQUENCY_DECAY
    track.support[slot] += reliability
    track.used_s[slot] = now_s
    step = config.max_step * reliability
    blend(prototypes[slot], vector, max(step, reliability / track.support[slot]) if config.weigh_support else step)
    return slot


@compiled
def spawn(
    track: Track, prototypes: Vectors, vector: Vectors, reliability: float, now_s: float, config: MemoryConfig
) -> None:
    """Adds a prototype, in place of the least valuable when the bank is full."""
    if track.prototype_count == len(prototypes):
        remove_prototype(track, prototypes, least_valuable(track, now_s, config))
    slot = track.prototype_count
    track.prototype_count += 1
    copy_vector(prototypes[slot], vector)
    track.support[slot], track.frequency[slot], track.used_s[slot] = max(reliability, 1e-3), 1 - FREQUENCY_DECAY, now_s


@compiled
def least_valuable(track: Track, now_s: float, config: MemoryConfig) -> int:
    """Equation 19, with each statistic as a share of its largest value in the bank."""
    top_support = top_frequency = top_idle_s = 1e-9
    for slot in range(track.prototype_count):
        top_support, top_frequency = max(top_support, track.support[slot]), max(top_frequency, track.frequency[slot])
        top_idle_s = max(top_idle_s, now_s - track.used_s[slot])
    worst, worst_value = 0, np.inf
    for slot in range(track.prototype_count):
        value = (
            config.support_weight * track.support[slot] / top_support
            + config.frequency_weight * track.frequency[slot] / top_frequency
            - config.idle_weight * (now_s - track.used_s[slot]) / top_idle_s
        )
        if value < worst_value:
            worst, worst_value = slot, value
    return worst


@compiled
def remove_prototype(track: Track, prototypes: Vectors, slot: int) -> None:
    track.prototype_count -= 1
    last = track.prototype_count
    copy_vector(prototypes[slot], prototypes[last])
    track.support[slot], track.frequency[slot] = track.support[last], track.frequency[last]
    track.used_s[slot] = track.used_s[last]


@compiled
def merge_near(track: Track, prototypes: Vectors, slot: int, max_distance: float) -> None:
    """Merges into `slot`, weighted by support, a prototype that it has come close to."""
    for other in range(track.prototype_count):
        if other != slot and cosine_distance(prototypes[slot], prototypes[other]) < max_distance:
            track.support[slot] += track.support[other]
            track.frequency[slot] += track.frequency[other]
            track.used_s[slot] = max(track.used_s[slot], track.used_s[other])
            blend(prototypes[slot], prototypes[other], track.support[other] / track.support[slot])
            remove_prototype(track, prototypes, other)
            return
