"""The same footage as other cameras, detectors and days would give it."""

from dataclasses import replace

import numpy as np

from corpus.views import drift, log_uniform
from hmp_ros.fitting.labels import NOBODY


def _rescored(view, random):
    """Another detector's scale: less or more saturated, and perhaps timid."""
    odds = np.log(view.scores.clip(1e-3, 0.999) / (1 - view.scores.clip(1e-3, 0.999)))
    scores = 1 / (1 + np.exp(-odds * log_uniform(random, 0.6, 1.6) - random.normal(0, 0.5)))
    return replace(view, scores=scores * (random.uniform(0.35, 0.8) if random.random() < 0.5 else 1))


def _turned(view, matrix, size):
    corners = np.stack([view.boxes[:, :2], view.boxes[:, 2:]]) @ matrix[:2, :2].T + matrix[:2, 2]
    back = np.linalg.inv(matrix)
    poses, floor = (
        None if view.poses is None else matrix @ view.poses @ back,
        None if view.floor is None else view.floor @ back,
    )
    return replace(
        view, size=size, boxes=np.hstack([corners.min(axis=0), corners.max(axis=0)]), poses=poses, floor=floor
    )


def _thinned(view, rate_hz, is_uneven, random):
    dues = np.cumsum(random.uniform(0.4, 1.6, len(view.stamps)) if is_uneven else np.ones(len(view.stamps))) / rate_hz
    frames = np.unique(np.searchsorted(view.stamps, view.stamps[0] + dues - random.random() / rate_hz))
    return view.at(frames[frames < len(view.stamps)]) if frames[0] < len(view.stamps) else view


def _with_strangers(view, random):
    """Partway through, the view is empty for a while, and all or some of those seen so far never return."""
    cut, gap_s = int(len(view.stamps) * random.uniform(0.05, 0.6)), log_uniform(random, 1, 40)
    gone = np.unique(view.objects[view.frames < cut])
    gone = gone[(gone < 0) | (random.random(len(gone)) < random.choice([0.5, 1]))]
    view = view.rows((view.frames < cut) | ~np.isin(view.objects, gone))
    if not 0 < cut < len(view.stamps):
        return view
    step_s = max(view.stamps[cut] - view.stamps[cut - 1], gap_s / 40)
    empty = view.stamps[cut] + np.arange(0, gap_s, step_s)
    stamps = np.r_[view.stamps[:cut], empty, view.stamps[cut:] + len(empty) * step_s]
    frames = np.r_[0:cut, np.full(len(empty), cut), cut : len(view.stamps)]
    poses = None if view.poses is None else view.poses[frames]
    return replace(view, stamps=stamps, frames=view.frames + len(empty) * (view.frames >= cut), poses=poses)


def _blocked(view, random):
    """Nothing is seen for a while now and then, the camera's own motion included."""
    lasting_s = log_uniform(random, 0.4, 10)
    is_blind = (view.stamps + random.uniform(0, 20)) % (lasting_s + log_uniform(random, 2, 15)) < lasting_s
    if view.poses is not None:
        poses = [view.poses[0]]
        for blind, move in zip(is_blind[1:], view.poses[1:] @ np.linalg.inv(view.poses[:-1]), strict=True):
            poses.append(poses[-1] if blind else move @ poses[-1])
        view = replace(view, poses=np.array(poses))
    return view.rows(~is_blind[view.frames])


def _cluttered(view, random):
    """Furniture that the detector takes for objects, weakly and on and off, from before the first of those arrives."""
    like = random.integers(len(view.boxes), size=random.integers(1, 5))
    sides = (view.boxes[like, 2:] - view.boxes[like, :2]) * log_uniform(random, 0.4, 1.1, (len(like), 2))
    corners = view.boxes[like, :2] + random.normal(0, 1, sides.shape) * sides
    frames, pieces = np.divmod(np.arange(len(view.stamps) * len(like)), len(like))
    wobble = drift(random, pieces, view.stamps[frames], 5, 6) + random.normal(size=(len(frames), 5))
    level = np.quantile(view.scores, 0.9) * log_uniform(random, 0.1, 0.4, len(like))[pieces]
    scores = level * np.exp(random.uniform(0.1, 0.3) * wobble[:, 4])
    boxes = (
        np.hstack([corners, corners + sides])[pieces]
        + log_uniform(random, 0.003, 0.03) * wobble[:, :4] * np.tile(sides, 2)[pieces]
    )
    added = {
        "frames": frames,
        "boxes": boxes,
        "scores": scores.clip(0, 1),
        "objects": 0 * frames + NOBODY,
        "fits": 0 * frames,
    }
    if view.looks is not None:
        own, others = view.looks[like[pieces]], view.looks[random.integers(len(view.looks), size=len(frames))]
        added["looks"] = own + 0.3 * (others - view.looks.mean(axis=0))
    empty_frames = random.integers(len(view.stamps) // 4 + 1) * (random.random() < 0.5)
    kept = np.r_[view.frames >= empty_frames, scores >= 0.1]
    view = replace(view, **{name: np.concatenate([getattr(view, name), more]) for name, more in added.items()})
    return view.rows(np.flatnonzero(kept)[np.argsort(view.frames[kept], kind="stable")])


def _badly_stamped(view, random):
    """Stamps that come in pairs, never move, or jitter."""
    if random.random() < 0.3 and view.looks is None:
        return replace(view, stamps=0 * view.stamps)
    if random.random() < 0.5:
        return replace(view, stamps=view.stamps[np.arange(len(view.stamps)) // 2 * 2])
    return replace(view, stamps=np.sort(view.stamps + random.uniform(-0.03, 0.03, len(view.stamps))))


def _relit(view, random):
    """At one moment the light changes, and with it every look."""
    looks = view.looks / np.linalg.norm(view.looks, axis=1, keepdims=True)
    later, mean = view.frames > random.integers(len(view.stamps)), looks.mean(axis=0)
    change = random.permutation(mean) / np.linalg.norm(mean) * np.linalg.norm(looks - mean, axis=1).mean()
    looks[later] += change * log_uniform(random, 0.5, 3)
    return replace(view, looks=looks)


def varied(views, random, most_frames, may_thin=True, relit_share=0.08):
    """Changes time and the cast for all cameras alike, and the rest for each."""

    def sometimes(chance):
        return random.random() < chance

    if sometimes(0.3):
        views = [replace(v.at(np.arange(len(v.stamps))[::-1]), stamps=v.stamps[-1] - v.stamps[::-1]) for v in views]
    pace = log_uniform(random, 0.6, 1.7) if may_thin and sometimes(0.4) else 1
    rate_hz, is_uneven = log_uniform(random, 1.5, 15) if may_thin and sometimes(0.55) else None, sometimes(0.5)
    objects = np.unique(np.concatenate([view.objects for view in views]))
    cast = objects[random.random(len(objects)) < log_uniform(random, 0.1, 0.6)] if may_thin and sometimes(0.2) else None
    opening, results = random.random(), []
    for view in views:
        view = replace(view, stamps=view.stamps / pace)
        view = _thinned(view, rate_hz, is_uneven, random) if rate_hz else view
        first = int(opening * max(0, len(view.stamps) - most_frames))
        view = view.at(np.arange(len(view.stamps))[first : first + most_frames])
        view = view if cast is None else view.rows(np.isin(view.objects, cast[cast >= 0]))
        if sometimes(0.5):
            view = _turned(view, np.array([[-1, 0, view.size[0]], [0, 1, 0], [0, 0, 1.0]]), view.size)
        if len(views) == 1 and sometimes(0.05):
            view = _turned(view, np.eye(3)[[1, 0, 2]], view.size[::-1])
        view = _cluttered(view, random) if len(view.boxes) and sometimes(0.2) else view
        view = _rescored(view, random) if sometimes(0.4) else view
        view = replace(view, poses=None) if sometimes(0.25) else view
        view = _blocked(view, random) if sometimes(0.2) else view
        view = _with_strangers(view, random) if len(views) == 1 and sometimes(0.2) else view
        view = _relit(view, random) if view.looks is not None and len(view.looks) and sometimes(relit_share) else view
        view = _badly_stamped(view, random) if len(views) == 1 and sometimes(0.12) else view
        results.append(replace(view, size=None) if sometimes(0.1) else view)
    return results


def with_handovers(view, random):
    """Now and then another takes over someone's box from one frame to the next, as when a detector sees one of two."""
    objects = view.objects.copy()
    for row in random.integers(len(objects), size=random.integers(1, 5)) if len(objects) else ():
        if objects[row] >= 0:
            objects[(objects == objects[row]) & (view.frames >= view.frames[row])] = objects.max() + 1
    return replace(view, objects=objects)


def in_turns(views, random):
    """One camera at a time, as when views do not overlap."""
    shown_s, between_s = log_uniform(random, 4, 20), log_uniform(random, 0.5, 8)
    turns = [np.divmod(view.times, shown_s + between_s) for view in views]
    return [
        view.rows((turn % len(views) == camera) & (into_s < shown_s))
        for camera, (view, (turn, into_s)) in enumerate(zip(views, turns, strict=True))
    ]
