"""A simulated embedder, different each time: from one that tells nothing apart to one that never errs."""

from dataclasses import replace

import numpy as np

from corpus.views import covering, drift, log_uniform


def embedded(views, random, identical_share=0.07, clean_share=0.2):
    """The views with a vector for each box. All share one embedder."""
    dimensions, is_clean = (
        random.choice([16, 32, 64, 128, 256], p=[0.05, 0.15, 0.4, 0.3, 0.1]),
        random.random() < clean_share,
    )

    def directions(*counts):
        return random.standard_normal((*counts, dimensions), np.float32) / np.float32(dimensions**0.5)

    count = max(view.objects.max(initial=0) for view in views) + 3
    rank = dimensions if is_clean else int(log_uniform(random, 6, dimensions))
    spectrum = np.arange(1, rank + 1) ** -(0 if is_clean else random.uniform(0, 0.6))
    basis = directions(rank) * (spectrum / np.linalg.norm(spectrum))[:, None]
    traits = random.normal(size=(count, 3, rank))  # each object's look, and how its front and side differ from it
    if random.random() < 0.25:  # uniforms, worn by all or by some
        teams, alike = traits[random.integers(min(count, random.integers(1, 4)), size=count)], random.uniform(0.05, 0.7)
        is_uniformed = random.random((count, 1, 1)) < random.choice([0.5, 1])
        traits = np.where(is_uniformed, teams + alike * traits, traits)
    traits *= log_uniform(random, 0.6, 1.4, (count, 1, 1)) ** (not is_clean) * (random.random() > identical_share)
    own = (traits @ basis).astype(np.float32)
    common = directions(1) * (log_uniform(random, 0.3, 6) if random.random() < (0.4 if is_clean else 0.9) else 0)
    unrest = log_uniform(random, 0.1, 0.6) if is_clean else log_uniform(random, 0.3, 1.3)
    turning, swaying, backdrop, offset = unrest * random.uniform(0, 0.9, 4) * (not is_clean)
    nuisances, places = directions(random.integers(2, 16)), directions(8)
    noise, blocked = unrest * (1 if is_clean else random.uniform(0.3, 1)), directions(1)
    turn_s, sway_s, bleeding = log_uniform(random, 6, 40), log_uniform(random, 1, 20), random.uniform(0.4, 1.1)
    grain = directions(1024)
    results = []
    for view in views:
        angles = 2 * drift(random, view.objects, view.times, 1, turn_s)
        looks = own[view.objects, 0] + turning * (np.cos(angles) * own[view.objects, 1])
        looks += turning * np.sin(angles) * own[view.objects, 2]
        looks[view.objects < 0] = blocked
        covers, shares = covering(view.frames, view.boxes, view.objects >= 0)
        looks += (bleeding * shares**1.5 * (not is_clean))[:, None].astype(np.float32) * (looks[covers] - looks)
        weak = (1 - view.scores / view.scores.max(initial=1e-3))[:, None].astype(np.float32) * (not is_clean)
        looks += 0.6 * weak * (blocked - looks)
        looks += (
            swaying
            * drift(random, view.objects, view.times, len(nuisances), sway_s)
            @ nuisances
            / len(nuisances) ** 0.5
        )
        spots = (view.boxes / np.tile(view.size, 2)) @ random.normal(0, 3, (4, 8)) + random.uniform(0, 7, 8)
        looks += backdrop / 2 * np.sin(spots, dtype=np.float32) @ places + offset * directions(1) + common
        first, second = random.integers(len(grain), size=(2, len(looks)))
        looks += noise * 0.7 * (grain[first] - np.roll(grain, 1, axis=1)[second])
        results.append(replace(view, looks=looks))
    return results
