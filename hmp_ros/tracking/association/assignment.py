"""One-to-one matching over a sparse list of weighted edges, where staying unmatched weighs 0.

An edge joins a row and a column, and a row's edges lie side by side. Calling a library's solver from compiled code
costs more than a whole frame does.
"""

import math

import numpy as np

from hmp_ros.tracking.compiled import compiled
from hmp_ros.tracking.numerics import clamp, filled
from hmp_ros.tracking.tables import NONE, Floats, Indices

MAX_LOG_ODDS = 60.0  # keeps products of odds finite


@compiled
def _first_edges(rows: Indices, row_count: int) -> Indices:
    firsts = filled(row_count, len(rows))
    for edge in range(len(rows) - 1, -1, -1):
        firsts[rows[edge]] = edge
    return firsts


@compiled
def assign(rows: Indices, columns: Indices, weights: Floats, row_count: int, column_count: int) -> Indices:
    """For each column, its edge in the heaviest matching, or NONE. Each row joins by its shortest augmenting path."""
    firsts, chosen, held = _first_edges(rows, row_count), filled(column_count, NONE), filled(row_count, NONE)
    reached_by, reached = filled(column_count, NONE), filled(column_count, NONE)
    prices, losses = np.zeros(column_count), np.zeros(column_count)
    for joining in range(row_count):
        row, loss, count, settled = joining, 0.0, 0, 0
        least, leaving, end = 0.0, joining, NONE
        while True:
            edge = firsts[row]
            while edge < len(rows) and rows[edge] == row:
                column = columns[edge]
                there = loss - weights[edge] + prices[column]
                if weights[edge] > 0 and (reached_by[column] == NONE or there < losses[column] - 1e-12):
                    if reached_by[column] == NONE:
                        reached[count] = column
                        count += 1
                    reached_by[column], losses[column] = edge, there
                edge += 1
            for place in range(settled + 1, count):
                if losses[reached[place]] < losses[reached[settled]]:
                    reached[place], reached[settled] = reached[settled], reached[place]
            if settled == count or losses[reached[settled]] >= least:
                break
            column = reached[settled]
            if chosen[column] == NONE:
                least, leaving, end = losses[column], NONE, column
                break
            settled += 1
            row, loss = rows[chosen[column]], losses[column] + weights[chosen[column]] - prices[column]
            if loss < least:
                least, leaving = loss, row
        if leaving != NONE:
            end, held[leaving] = held[leaving], NONE
        while end != NONE:
            chosen[end] = reached_by[end]
            row = rows[chosen[end]]
            end, held[row] = held[row], end
        for place in range(count):
            prices[reached[place]] += max(0.0, least - losses[reached[place]]) * (place < settled)
            reached_by[reached[place]] = NONE
    return chosen


@compiled
def probabilities_around(chosen: Indices, rows: Indices, columns: Indices, weights: Floats, row_count: int) -> Floats:
    """How probable each edge is, with weights as log odds, among the heaviest matching and its neighbours."""
    firsts, held = _first_edges(rows, row_count), filled(row_count, NONE)
    for edge in chosen:
        if edge != NONE:
            held[rows[edge]] = edge
    # What a row can fall back on if it loses its column, or a column if it loses its row; and the odds of all changes.
    fallbacks, totals = np.ones(row_count + len(chosen)), np.ones(row_count + len(chosen))
    odds, changes = np.empty(len(rows)), np.zeros(len(rows))
    for edge in range(len(rows)):
        odds[edge] = math.exp(clamp(weights[edge], -MAX_LOG_ODDS, MAX_LOG_ODDS))
        fallbacks[rows[edge]] += odds[edge] * (chosen[columns[edge]] == NONE)
        fallbacks[row_count + columns[edge]] += odds[edge] * (held[rows[edge]] == NONE)
    for edge in range(len(rows)):
        row, column = rows[edge], row_count + columns[edge]
        given_up, displaced = held[row], chosen[columns[edge]]
        if edge == given_up:
            totals[row] += 1 / odds[edge]
            totals[column] += 1 / odds[edge]
            continue
        ratio, refilled, moved, swapped = odds[edge], 1.0, 1.0, 0.0
        if given_up != NONE:
            ratio, refilled = ratio / odds[given_up], fallbacks[row_count + columns[given_up]]
        if displaced != NONE:
            other = rows[displaced]
            ratio, moved, back = ratio / odds[displaced], fallbacks[other], firsts[other]
            while given_up != NONE and back < len(rows) and rows[back] == other:
                swapped += odds[back] * (columns[back] == columns[given_up])
                back += 1
            totals[other] += ratio * refilled * moved  # the swap is counted through the other row's own edge
        changes[edge] = ratio * (refilled * moved + swapped)
        totals[row] += changes[edge]
        totals[column] += changes[edge]
    for edge in range(len(rows)):
        total = max(totals[rows[edge]], totals[row_count + columns[edge]])
        changes[edge] = 1 / totals[rows[edge]] if edge == held[rows[edge]] else changes[edge] / total
    return changes
