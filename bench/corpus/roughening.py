"""Real embedders' looks as a harder day would give them: plainer clothes, more poses, and others in the way."""

from dataclasses import replace

import numpy as np

from corpus.views import covering


def roughened(views, looks, random):
    """`looks` is the wardrobe that the views were dressed from."""
    centre, poses = looks.mean(axis=(0, 1, 2)), looks - looks.mean(axis=(1, 2), keepdims=True)
    plainness, unrest, bleeding = random.uniform(0.3, 1), random.uniform(0.2, 0.8), random.uniform(0.3, 0.9)
    results = []
    for view in views:
        spells = view.objects * 7919 + (view.times // random.uniform(1, 4)).astype(int)
        donors = random.permutation(len(poses))[spells % len(poses)]
        own = plainness * (view.looks - centre) + unrest * poses[donors, 0, view.frames // 2 % poses.shape[2]]
        covers, shares = covering(view.frames, view.boxes, view.objects >= 0)
        own += (bleeding * shares[:, None] ** 1.5).astype(np.float32) * (own[covers] - own)
        results.append(replace(view, looks=centre + own))
    return results
