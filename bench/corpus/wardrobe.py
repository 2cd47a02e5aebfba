"""Hundreds of people as the real embedders see them, made by dressing the few in the videos in other colours."""

import hashlib
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from yardstick import DATA, scenes

from corpus import recorded
from corpus.views import covering
from hmp_ros.vision.embedders.colour import colour_embeddings

PEOPLE = {"MOT17-11": 700, "PETS09-S2L1": 250, "rigs/terrace/c0": 250}
VISITS, CROPS, CROP_INTERVAL_S = 2, 8, 0.25
_ROWS, _COLUMNS = np.mgrid[0:1:128j, -1:2:192j]  # a crop with its own width of background on each side
_BODY = np.clip(2 - np.abs(_COLUMNS - 0.5) / 0.2, 0, 1)
_CLOTHES = [_BODY * np.clip(5 - 5 * np.abs(_ROWS - middle) / 0.22, 0, 1) for middle in (0.34, 0.72)]
_BOX = np.array([[64.0, 0, 128, 128]])


def _visits_of(view):
    """For each person who is seen for long enough, the rows of crops at even intervals."""
    is_clear = (view.fits == 1) & (view.scores > 0.5) & (covering(view.frames, view.boxes, view.objects >= 0)[1] < 0.5)
    for person in np.unique(view.objects[is_clear & (view.objects >= 0)]):
        rows = np.flatnonzero(is_clear & (view.objects == person))
        rows = rows[np.unique(view.times[rows] // CROP_INTERVAL_S, return_index=True)[1]]
        if len(rows) >= VISITS * CROPS:
            yield rows[:200]


def _outfit(random):
    """A picture each of top and trousers. Most clothes are dark or nearly grey; some have patches or stripes."""
    for _ in _CLOTHES:
        colours = 220 * random.random((2, 1)) ** 1.5 * np.exp(random.normal(0, 0.6, (2, 3)) * random.random((2, 1)))
        patches = random.random((random.integers(4, 40), random.integers(3, 12))) < random.choice([0, 0.15, 0.4])
        yield colours[cv2.resize(patches.astype(np.uint8), _ROWS.shape[::-1], interpolation=cv2.INTER_NEAREST)]


def _visit(crops, outfit, random):
    """Mirrored, shifted and lit by chance, since many people are made from the same pictures."""
    side, light, shift = random.choice([1, -1]), random.uniform(0.85, 1.15), random.normal(0, 3, 2)
    for crop in crops:
        crop = crop[:, ::side]
        for mask, cloth in zip(_CLOTHES, outfit, strict=True):
            crop = crop + mask[..., None] * (cloth - 0.8 * np.tensordot(mask, crop, 2) / mask.sum())
        yield np.roll(
            (light * crop).clip(0, 255).astype(np.uint8), (shift + random.normal(0, 1, 2)).astype(int), (0, 1)
        )


@cache
def wardrobe(name):
    """For each embedder: person, visit, crop, dimension. It is cached in the temporary folder."""
    path = Path(
        tempfile.gettempdir(),
        f"wardrobe-{hashlib.sha256(Path(__file__).read_bytes() + name.encode()).hexdigest()[:16]}.npz",
    )
    if not path.exists():
        import onnxruntime

        view, video = recorded.recording(DATA / name)["none"], cv2.VideoCapture(str(DATA / name / "video.mp4"))
        people, crops, random = list(_visits_of(view)), {}, np.random.default_rng(0)
        wanted = np.concatenate(people)
        for frame in range(len(view.stamps)):
            image = video.read()[1]
            for row in wanted[view.frames[wanted] == frame]:
                left, top, right, bottom = view.boxes[row]
                patch = cv2.getRectSubPix(
                    image, (round(3 * (right - left)), round(bottom - top)), ((left + right) / 2, (top + bottom) / 2)
                )
                crops[row] = cv2.resize(patch, _ROWS.shape[::-1], interpolation=cv2.INTER_AREA)
        session, looks = onnxruntime.InferenceSession(scenes.EMBEDDER), {"network": [], "colour": []}
        for person in range(PEOPLE[name]):
            rows, outfit = people[person % len(people)], list(_outfit(random))
            halves = [half[random.integers(len(half) - CROPS + 1) :][:CROPS] for half in np.array_split(rows, VISITS)]
            dressed = [crop for half in halves for crop in _visit([crops[row] for row in half], outfit, random)]
            batch = np.concatenate([scenes.crop_batch(crop, _BOX) for crop in dressed])
            looks["network"].append(session.run(None, {"input": batch})[0])
            looks["colour"].append(np.concatenate([colour_embeddings(crop, _BOX) for crop in dressed]))
        np.savez(path, **{key: np.reshape(values, (len(values), VISITS, CROPS, -1)) for key, values in looks.items()})
    return dict(np.load(path))


def dressed(view, looks, random):
    """The view with each object as one of those people, for as long as there are enough of them."""
    view = view.at(np.arange(view.frames[view.objects >= len(looks)].min(initial=len(view.stamps))))
    view = view.rows(view.objects >= 0)
    order = np.argsort(view.objects, kind="stable")
    visits = np.empty(len(order), int)
    visits[order] = np.cumsum(np.diff(view.times[order], prepend=0) > 2)
    turns = np.abs((view.times // CROP_INTERVAL_S).astype(int) % (2 * CROPS - 2) - CROPS + 1)  # to and fro
    return replace(view, looks=looks[random.permutation(len(looks))[view.objects], visits % VISITS, turns])
