"""A simulated detector, different each time, for scenes that have only truth."""

from dataclasses import replace

import numpy as np

from corpus.views import covering, drift, log_uniform
from hmp_ros.fitting.labels import NOBODY


def detected(truth, random):
    """The view with the boxes that such a detector would give: noisy, cut by occluders, missing and spurious."""
    whole = truth.boxes
    truth = replace(truth, boxes=whole.clip(0, np.tile(truth.size, 2)))
    inside = (truth.boxes[:, 2:] - truth.boxes[:, :2]).prod(axis=1) / (whole[:, 2:] - whole[:, :2]).prod(axis=1)
    truth, inside = truth.rows(inside > 0.25), inside[inside > 0.25]
    count, boxes, is_clean = len(inside), truth.boxes, random.random() < 0.25
    hidden = covering(truth.frames, boxes, np.ones(count, bool))[1] * (not is_clean or random.random() < 0.5)
    if count and not is_clean and random.random() < 0.3:  # a pillar, which is no object
        left, width = random.uniform(0, truth.size[0]), np.median(boxes[:, 2] - boxes[:, 0]) * random.uniform(0.5, 3)
        behind = np.minimum(boxes[:, 2], left + width) - np.maximum(boxes[:, 0], left)
        hidden = np.maximum(hidden, behind / (boxes[:, 2] - boxes[:, 0]))
    wobble = drift(random, truth.objects, truth.times, 6, log_uniform(random, 0.3, 3))
    ease = random.normal(0, random.uniform(0, 1), truth.objects.max(initial=0) + 1)[truth.objects]
    unrest = random.uniform(0, 0.1 if is_clean else 0.8) * (wobble[:, 4] + random.normal(size=count))
    odds = random.uniform(1, 4) + ease + unrest - (not is_clean) * (random.uniform(3, 7) * hidden**2 + 2 * (1 - inside))
    is_found = hidden + 0.08 * wobble[:, 5] < random.uniform(0.6, 1.1)
    is_found &= random.random(count) > (0 if is_clean else log_uniform(random, 0.003, 0.15))
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    noise = log_uniform(random, 0.002, 0.04) * (1 + 2 * hidden[:, None]) * np.sqrt(sides * sides.max(axis=1)[:, None])
    errors = noise * (random.normal(size=(count, 4)) + (not is_clean) * random.uniform(0, 1.5) * wobble[:, :4])
    errors[:, 3] -= (not is_clean) * random.uniform(0, 0.4) * (hidden > 0.3) * hidden * sides[:, 3]
    fits = np.abs(errors / sides).sum(axis=1) < 0.65
    parts = [(truth.frames, boxes + errors, odds, truth.objects, fits, is_found)]
    if not is_clean and count:
        parts += _spurious(truth, sides, odds, wobble, random)
    frames, boxes, odds, objects, fits, kept = map(np.concatenate, zip(*parts, strict=True))
    scores = 1 / (1 + np.exp(-odds))
    kept &= (scores >= 0.1) & (boxes[:, 2:] > boxes[:, :2] + 1).all(axis=1)
    view = replace(truth, frames=frames, boxes=boxes, scores=scores, objects=objects, fits=fits.astype(np.int64))
    return view.rows(np.flatnonzero(kept)[np.argsort(frames[kept], kind="stable")])


def _spurious(truth, sides, odds, wobble, random):
    """Second boxes on objects, which last a moment, and stray ones, which do not."""
    parts = []
    doubled = np.flatnonzero(wobble[:, 0] + random.normal(0, 0.5, len(odds)) > random.uniform(1.3, 3))
    strays = random.integers(len(odds), size=int(len(truth.stamps) * log_uniform(random, 0.005, 0.5)))
    for rows, frames, shifts in (
        (doubled, truth.frames[doubled], 0.25 * wobble[doubled, 1:5]),
        (
            strays,
            random.integers(len(truth.stamps), size=len(strays)),
            np.tile(random.normal(0, 1, (len(strays), 2)), 2),
        ),
    ):
        weaker = np.minimum(odds[rows] - 1, random.normal(-1, 1, len(rows)))
        nobody = np.full(len(rows), NOBODY)
        parts.append((frames, truth.boxes[rows] + shifts * sides[rows], weaker, nobody, nobody > 0, nobody < 0))
    return parts
