"""One-to-one matching over a sparse list of weighted pairs, where staying unmatched weighs 0."""

import math

import numba
import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import filled, keep_two_largest
from hmp_ros.tracking.state import NONE, Floats, Indices, Table

BELIEF_ROUNDS = 5
MAX_LOG_ODDS = 30.0


def solve_with_lap(weights: Floats) -> Indices:
    """For each row of a square matrix, its column in the heaviest matching."""
    import lap  # loaded only when needed: most frames have nothing contested

    columns: Indices = lap.lapjv(-weights, return_cost=False)[0].astype(np.int64)
    return columns


@compiled
def slot_among_best(pairs: Table, first: int, end: int, most: int, weight: float) -> int:
    """Where a pair goes so that `pairs[first:]` keeps the `most` heaviest: at `end`, over the lightest, or NONE."""
    if end - first < most:
        return end
    lightest = first
    for index in range(first + 1, end):
        if pairs[index].weight < pairs[lightest].weight:
            lightest = index
    return lightest if weight > pairs[lightest].weight else NONE


@compiled
def assign(pairs: Table, weights: Floats, track_count: int, detection_count: int) -> Indices:
    """For each detection, its pair in the heaviest matching, or NONE.

    A pair that outweighs its best rival for the track and its best rival for the detection together belongs to
    that matching. This settles nearly all, and `lap` gets what stays contested.
    """
    chosen, track_taken = filled(detection_count, NONE), filled(track_count, 0)
    contested, count = np.empty(len(pairs), np.int64), 0
    for index in range(len(pairs)):
        if weights[index] > 0:
            contested[count] = index
            count += 1
    while count:
        leaders = np.zeros((track_count + detection_count, 2))  # the two heaviest pairs of each track and detection
        for index in contested[:count]:
            for end in (pairs[index].track, track_count + pairs[index].detection):
                keep_two_largest(leaders[end], weights[index])
        for index in contested[:count]:
            track, detection, weight = pairs[index].track, pairs[index].detection, weights[index]
            end = track_count + detection
            leads = weight == leaders[track, 0] and weight == leaders[end, 0]
            is_open = not track_taken[track] and chosen[detection] == NONE
            if leads and is_open and weight >= leaders[track, 1] + leaders[end, 1]:
                chosen[detection], track_taken[track] = index, 1
        before, count = count, 0
        for index in contested[:before]:
            if not track_taken[pairs[index].track] and chosen[pairs[index].detection] == NONE:
                contested[count] = index
                count += 1
        if count == before:
            _assign_contested(pairs, weights, contested[:count], track_count, chosen)
            break
    return chosen


@compiled
def _assign_contested(pairs: Table, weights: Floats, contested: Indices, track_count: int, chosen: Indices) -> None:
    rows, columns = filled(track_count, NONE), filled(len(chosen), NONE)
    row_count = column_count = 0
    for index in contested:
        if rows[pairs[index].track] == NONE:
            rows[pairs[index].track] = row_count
            row_count += 1
        if columns[pairs[index].detection] == NONE:
            columns[pairs[index].detection] = column_count
            column_count += 1
    side = max(row_count, column_count)
    matrix = np.zeros((side, side))
    for index in contested:
        matrix[rows[pairs[index].track], columns[pairs[index].detection]] = weights[index]
    solution = _call_lap(matrix)
    for index in contested:
        if solution[rows[pairs[index].track]] == columns[pairs[index].detection]:
            chosen[pairs[index].detection] = index


@compiled
def _call_lap(matrix: Floats) -> Indices:
    with numba.objmode(solution="int64[::1]"):
        solution = solve_with_lap(matrix)
    return solution  # noqa: RET504 - objmode hands results back by name


@compiled
def set_probabilities(pairs: Table, track_count: int, detection_count: int, sharpness: float) -> None:
    """How probable each pair is over all matchings, with weights as log odds, by belief propagation."""
    odds, claims = np.empty(len(pairs)), np.empty(len(pairs))
    for index in range(len(pairs)):
        odds[index] = math.exp(min(sharpness * pairs[index].weight, MAX_LOG_ODDS))
        pairs[index].probability = 1.0  # until the last round: how free the detection is for this track
    totals = np.empty(track_count + detection_count)
    for _ in range(BELIEF_ROUNDS):
        for end in range(len(totals)):
            totals[end] = 0.0
        for index in range(len(pairs)):
            totals[pairs[index].track] += odds[index] * pairs[index].probability
        for index in range(len(pairs)):
            rivals = max(0.0, totals[pairs[index].track] - odds[index] * pairs[index].probability)
            claims[index] = odds[index] / (1 + rivals)
            totals[track_count + pairs[index].detection] += claims[index]
        for index in range(len(pairs)):
            pairs[index].probability = 1 / (1 + max(0.0, totals[track_count + pairs[index].detection] - claims[index]))
    for index in range(len(pairs)):
        pairs[index].probability = claims[index] / (1 + totals[track_count + pairs[index].detection])
