"""Reads what `hmp calibrate` is given: point pairs, and a camera's calibration."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import yaml

from hmp_ros.errors import InputError
from hmp_ros.offline.reading.tables import read_numbers
from hmp_ros.world.camera import CameraModel
from hmp_ros.world.tracks import Floats

MOST_PAIRS = 2000
_HEADINGS = {
    "u": "(u|(pixel|px|image|img)[ux]|column|col)(px|pixels?)?|x(px|pixels?|image)",
    "v": "(v|(pixel|px|image|img)[vy])(px|pixels?)?|y(px|pixels?|image)|py row(px|pixels?)?",
    "x": "(floor|world|map|ground)?x(m|metres|meters|floor|world)?",
    "y": "(floor|world|map|ground)?y(m|metres|meters|floor|world)?",
}


def read_point_pairs(path: Path) -> tuple[Floats, list[int]]:
    """Rows of u, v (pixels) and x, y (metres), and the line that each stands on."""
    pairs = read_numbers(path, _HEADINGS, len(_HEADINGS))
    if len(pairs.lines) > MOST_PAIRS:
        raise InputError(f"{path} holds more than {MOST_PAIRS} point pairs")
    if pairs.values.shape[1] > len(_HEADINGS):
        raise InputError(f"{path} has {pairs.values.shape[1]} columns: name u, v, x and y in a header")
    for line in pairs.lines[~np.isfinite(pairs.values).all(axis=1)][:1]:
        raise InputError(f"{path}, line {line}: expected four finite numbers")
    return pairs.values, pairs.lines.tolist()


def read_camera(path: Path) -> CameraModel:
    """From the YAML that ROS's camera_calibration writes, and that drivers read as `camera_info_url`."""
    try:
        tree = yaml.safe_load(path.read_bytes())
        k, d = (list(map(float, tree[name]["data"])) for name in ("camera_matrix", "distortion_coefficients"))
        info = SimpleNamespace(
            width=int(tree["image_width"]),
            height=int(tree["image_height"]),
            distortion_model=tree.get("distortion_model", "plumb_bob"),
            k=np.reshape(k, 9),
            d=d,
            p=(),
            binning_x=0,
            binning_y=0,
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a camera calibration with image_width, image_height, camera_matrix and "
            f"distortion_coefficients: {' '.join(str(error).split())}"
        ) from None
    return CameraModel.from_info(info)
