"""A model learns from moves: small changes that would spoil the right matching.

A move adds an edge, drops one, shifts one to a free end, or swaps two. Its gain is the weights that it adds less those
that it drops, and the fit is a logistic regression that the gain is negative. Each kind of move undoes itself, so the
weights become the log odds of whole matchings, which is how the tracker reads them.
"""

from typing import NamedTuple

import numpy as np

from hmp_ros.tracking.association.assignment import assign
from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.evidence.network import probability_of
from hmp_ros.tracking.numerics import copy_vector, filled
from hmp_ros.tracking.tables import INPUTS, NONE, Floats, Indices, Vectors

WRONG, UNKNOWN = 0.0, -1.0  # an edge's merit; a right edge's is positive, and the best of those are the matching
SIGNS = np.array([1, 1, -1, -1], np.float32)  # of a move's four edges
LEAST_KEPT = 0.02  # most moves are plainly wrong; this share of them is kept, and counts for the rest


class Moves(NamedTuple):
    features: Vectors  # of edges
    edges: Indices  # four rows of `features` for each move, or NONE
    weights: Vectors
    counts: Indices  # of the edges and of the moves in use


def empty_moves(room: int) -> Moves:
    features, edges = np.empty((4 * room, INPUTS), np.float32), np.empty((room, 4), np.int64)
    return Moves(features, edges, np.empty(room, np.float32), np.zeros(2, np.int64))


@compiled
def offer(moves: Moves, features: Vectors, weights: Floats, edges: tuple[int, int, int, int], luck: float) -> None:
    """Keeps a move the more likely, the more the present weights were tempted by it."""
    gain = 0.0
    for place in range(4):
        gain += 0.0 if edges[place] == NONE else SIGNS[place] * weights[edges[place]]
    chance = min(1.0, LEAST_KEPT + 4 * probability_of(gain))
    if luck > chance or moves.counts[1] == len(moves.weights):
        return
    for place in range(4):
        moves.edges[moves.counts[1], place] = NONE if edges[place] == NONE else moves.counts[0]
        if edges[place] != NONE:
            copy_vector(moves.features[moves.counts[0]], features[edges[place]])
            moves.counts[0] += 1
    moves.weights[moves.counts[1]] = 1 / chance
    moves.counts[1] += 1


class Graph(NamedTuple):
    rows: Indices
    columns: Indices
    weights: Floats  # as the tracker had them
    merits: Floats
    is_new: Indices  # 0 for an edge that an earlier frame weighed
    features: Vectors


@compiled
def new_graph(room: int) -> Graph:
    features = np.empty((room, INPUTS), np.float32)
    return Graph(filled(room, 0), filled(room, 0), np.zeros(room), np.zeros(room), filled(room, 1), features)


@compiled
def offer_all(moves: Moves, graph: Graph, count: int) -> None:
    """The moves around the right matching of the first `count` edges."""
    if not count:
        return
    rows, columns, merits = graph.rows[:count], graph.columns[:count], graph.merits[:count]
    chosen, held = assign(rows, columns, merits, rows.max() + 1, columns.max() + 1), filled(rows.max() + 1, NONE)
    for edge in chosen:
        if edge != NONE:
            held[rows[edge]] = edge
    for edge in range(count):
        given_up, displaced, back = held[rows[edge]], chosen[columns[edge]], NONE
        if not graph.is_new[edge] or merits[edge] == UNKNOWN:
            continue
        if edge == given_up:
            offer(moves, graph.features, graph.weights, (NONE, NONE, edge, NONE), np.random.random())
            continue
        if NONE not in (given_up, displaced):
            for other in range(count):
                back = other if rows[other] == rows[displaced] and columns[other] == columns[given_up] else back
            if back == NONE or merits[back] != WRONG or (back < edge and graph.is_new[back]):
                continue
        offer(moves, graph.features, graph.weights, (edge, back, given_up, displaced), np.random.random())
