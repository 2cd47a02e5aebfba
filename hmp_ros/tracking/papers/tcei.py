"""TCEI: test-time calibration of a map of ID probabilities. Equation numbers are the paper's.

A map has a row for each object and a column for each label. Nothing here knows what the labels stand for.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hmp_ros.config.tracking import TceiConfig
from hmp_ros.tracking.tables import Floats, Indices


def entropy(probabilities: Floats) -> Floats:
    nats: Floats = -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=-1)
    return nats


def attention(queries: Floats, keys: Floats, values: Floats) -> Floats:
    """Equations 2 and 4."""
    logits = queries @ keys.T / np.sqrt(queries.shape[1])
    strengths = np.exp(logits - logits.max(axis=1, keepdims=True))
    guidance: Floats = strengths / strengths.sum(axis=1, keepdims=True) @ values
    return guidance


def dissimilarity(experience: Floats, transient: Floats) -> Floats:
    """Equation 7, which the paper calls "sim". Where both vanish they agree."""
    larger = np.maximum(np.abs(experience), np.abs(transient))
    share: Floats = np.abs(experience - transient) / np.where(larger > 0, larger, 1.0)
    return share


def calibrate(probabilities: Floats, transient: Floats, experience: Floats) -> Floats:
    """Equations 3, 5, 6 and 8."""
    intuition, uncertainty = probabilities + transient, probabilities * (1 - probabilities)
    correction = experience - (1 - dissimilarity(experience, transient)) * transient
    return intuition + uncertainty * correction


@dataclass(frozen=True)
class _Entry:
    key: Floats
    cues: dict[int, float]  # by label
    unfitness: float


class CueCache:
    """Confident and uncertain entries for each label: the transient memory, and the experience cache too."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, bool], list[_Entry]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._entries.values()))

    def update(self, keys: Floats, probabilities: Floats, labels: Indices, config: TceiConfig) -> None:
        """Equation 1: keeps the entries of least entropy, and those nearest the ideal uncertain one."""
        for key, row, nats in zip(keys, probabilities, entropy(probabilities), strict=True):
            label = int(labels[row.argmax()])
            self._offer((label, True), _Entry(key.copy(), {label: 1.0}, nats), config.confident_entries)
            doubted = dict.fromkeys(labels[row > config.cue_threshold].tolist(), -1.0)
            if len(doubted) > 1:  # with one label in play, the entry would only cancel the confident ones
                entry = _Entry(key.copy(), doubted, abs(nats - config.uncertain_entropy))
                self._offer((label, False), entry, config.uncertain_entries)

    def _offer(self, shelf: tuple[int, bool], entry: _Entry, capacity: int) -> None:
        newest_first = [entry, *self._entries.get(shelf, [])]
        self._entries[shelf] = sorted(newest_first, key=lambda kept: kept.unfitness)[:capacity]

    def keep_only(self, labels: Iterable[int]) -> None:
        kept = set(labels)
        self._entries = {shelf: entries for shelf, entries in self._entries.items() if shelf[0] in kept}

    def guidance(self, queries: Floats, labels: Indices) -> Floats:
        """A map over `labels`: the entries' cues, weighted by how like each query their keys are."""
        entries = [entry for shelf in self._entries.values() for entry in shelf]
        if not entries:
            return np.zeros((len(queries), len(labels)))
        columns = {label: column for column, label in enumerate(labels.tolist())}
        values = np.zeros((len(entries), len(labels)))
        for row, entry in enumerate(entries):
            for label in entry.cues.keys() & columns.keys():
                values[row, columns[label]] = entry.cues[label]
        return attention(queries, np.array([entry.key for entry in entries]), values)
