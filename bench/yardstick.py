"""The labelled scenes and the scoring in ../shared/yardstick, for the tracker's benchmarks."""

import hashlib
import os
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.path.insert(0, str(SHARED / "yardstick"))
sys.dont_write_bytecode = True

import rigs  # noqa: E402
import scenes  # noqa: E402
import scoring  # noqa: E402

import hmp_ros  # noqa: E402
from hmp_ros import Tracker  # noqa: E402
from hmp_ros.vision.embedders import colour  # noqa: E402

__all__ = [
    "DATA",
    "LEFT_OUT",
    "cameras_of_rigs",
    "colour_vectors",
    "left_out",
    "play",
    "play_rig",
    "scenes",
    "scoring",
    "suite",
]
DATA = SHARED / "data"
LEFT_OUT = Path(os.environ.get("HMP_LEFT_OUT") or Path(__file__).with_name("left_out"))  # where bench/fit.py wrote


def left_out(name, config):
    """The settings with the weights that were fitted without the place of that recording."""
    from corpus.recorded import fold_of, place_of

    return config.updated({"association.weights": str(LEFT_OUT / f"fold{fold_of(place_of(name))}.npz")})


@cache
def colour_vectors(folder):
    """For each frame of a recording with a video. They are cached in the temporary folder."""
    boxes = [frame.boxes for frame in scenes.load(folder).frames]
    key = hashlib.sha256(np.concatenate(boxes).tobytes() + Path(colour.__file__).read_bytes()).hexdigest()
    path = Path(tempfile.gettempdir(), f"yardstick-colour-{key[:16]}.npy")
    if not path.exists():
        video = cv2.VideoCapture(str(folder / "video.mp4"))
        np.save(path, np.concatenate([colour.colour_embeddings(video.read()[1], one) for one in boxes]))
    return np.split(np.load(path), np.cumsum([len(one) for one in boxes[:-1]]))


def suite(name, embedder="osnet"):
    """One of the yardstick's suites. With `colour` or `none`, frames with a picture carry that embedder's vectors."""
    load = scenes.load

    def with_embedder(folder, appearance=False, **options):
        if embedder == "osnet" or not appearance or (embedder == "colour" and not (folder / "video.mp4").exists()):
            return load(folder, appearance, **options)
        scene = load(folder, **options)
        empty = [np.zeros((len(frame.boxes), 0)) for frame in scene.frames]
        vectors = colour_vectors(folder) if embedder == "colour" else empty
        return replace(scene, frames=[replace(f, embeddings=v) for f, v in zip(scene.frames, vectors, strict=True)])

    with patch.object(scenes, "load", with_embedder):
        return scenes.suite(name, DATA)


def play(scene, config=None):
    """Each frame's IDs and boxes, and the tracker as it ended."""
    tracker, output = Tracker(config), []
    for f in scene.frames:
        tracks = tracker.update(
            f.boxes,
            f.scores,
            stamp=f.stamp,
            embeddings=f.embeddings,
            camera_motion=f.camera_motion,
            image_size=scene.size,
        )
        output.append((tracks.ids, tracks.boxes))
    return output, tracker


def cameras_of_rigs():
    """Each rig's name, setting and cameras."""
    found = (
        (folder.name, one, rigs.rig(folder, one)) for folder in sorted(DATA.glob("rigs/*")) for one in rigs.SETTINGS
    )
    return [entry for entry in found if entry[2]]


def play_rig(cameras, config):
    """All cameras' frames as one scene, and the output for it."""
    with patch.object(hmp_ros, "Site", partial(hmp_ros.Site, config)):
        outputs = rigs.site(cameras)
    views = [scene for scene, _ in cameras.values()]
    whole = replace(views[0], frames=[frame for scene in views for frame in scene.frames])
    return whole, [frame for output in outputs for frame in output]
