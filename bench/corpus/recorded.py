"""The public recordings, and the place where each was filmed."""

import configparser
import re
import zlib
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np
from yardstick import DATA, colour_vectors, scenes

from corpus.views import View
from hmp_ros.fitting.labels import UNSURE, label_boxes

FOLDS = 4
# Recordings of one place, some of them the same footage under two names, stay in one fold.
PLACES = {
    "terrace": ("terrace",),
    "PETS": ("PETS09", "pets"),
    "cmc2": ("cmc2",),
    "TUD": ("TUD",),
    "mall": ("MOT17-11",),
    "KITTI campus": ("KITTI-17", "KITTI-0016"),
    "Venice": ("MOT17-02", "Venice-2"),
    "Rundle": ("MOT17-04", "MOT17-09", "MOT17-10", "ADL-Rundle"),
    "Zurich": ("MOT17-05", "ETH-Pedcross2"),
}
SCORED = 1  # among the classes of MOT


def place_of(name):
    named = (place for place, starts in PLACES.items() if name.startswith(starts))
    return next(named, re.sub(r"(sports_.*)_c\d+|((dancetrack|KITTI-|MOT\d\d-)\d+).*", r"\1\2", name))


def fold_of(place):
    """The few places with pictures are dealt out evenly, and the rest by chance."""
    return (list(PLACES).index(place) if place in PLACES else zlib.crc32(place.encode())) % FOLDS


@cache
def recording(folder):
    """Its detections, labelled, under each real embedder that it has and under none."""
    scene = scenes.load(folder, appearance=True)
    labels = []
    for frame in scene.frames:
        truth = frame.truth[np.isin(frame.truth[:, 7], (SCORED, 2, 7, 8, 12))]  # the scored, and MOT's distractors
        objects = np.where((truth[:, 7] == SCORED) & (truth[:, 6] > 0), truth[:, 1], UNSURE).astype(int)
        labels.append(label_boxes(frame.boxes, np.hstack([truth[:, 2:4], truth[:, 2:4] + truth[:, 4:6]]), objects))
    objects, fits = map(np.concatenate, zip(*labels, strict=True))

    def joined(name):
        return np.concatenate([getattr(frame, name) for frame in scene.frames])

    moves = [np.vstack([frame.camera_motion, [0, 0, 1]]) for frame in scene.frames]
    view = View(
        scene.size,
        np.array([frame.stamp for frame in scene.frames]),
        np.repeat(np.arange(len(moves)), [len(frame.boxes) for frame in scene.frames]),
        joined("boxes").astype(float),
        objects,
        joined("scores").astype(float),
        fits,
        poses=np.array(list(accumulate(moves, lambda pose, move: move @ pose))),
        floor=np.loadtxt(folder / "floor.txt") if (folder / "floor.txt").exists() else None,
    )
    views = {"none": view}
    if scene.frames[0].embeddings is not None:
        views["network"] = replace(view, looks=joined("embeddings"))
    if (folder / "video.mp4").exists():
        views["colour"] = replace(view, looks=np.concatenate(colour_vectors(folder)))
    return views


@cache
def paths(folder):
    """A recording that has only truth."""
    ini = configparser.ConfigParser()
    ini.read(folder / "seqinfo.ini")
    info, rows = ini["Sequence"], np.loadtxt(folder / "gt/gt.txt", delimiter=",", usecols=range(6))
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    rows = rows[(rows[:, 4:6] > 2).all(axis=1)]
    size, stamps = (
        (info.getint("imWidth"), info.getint("imHeight")),
        np.arange(rows[-1, 0]) / info.getfloat("frameRate"),
    )
    boxes = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    return View(size, stamps, rows[:, 0].astype(int) - 1, boxes, rows[:, 1].astype(int))


def single_cameras():
    return sorted(path.parents[1] for path in DATA.glob("**/det/det.txt"))


def rigs():
    return sorted(DATA.glob("rigs/*"))


def truths():
    return sorted(DATA.glob("paths/*"))
