"""What kind of recording a path holds."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml

from hmp_ros.errors import InputError
from hmp_ros.offline.reading.mot import read_sequence_info

BAG_SUFFIXES = (".mcap", ".mcap.zstd", ".db3", ".db3.zstd", ".bag", ".bag.active")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv", ".dav"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2t", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg"),
    *(".mjpg", ".y4m"),
)
TABLE_SUFFIXES = (".txt", ".csv")
_SPLIT_ENDING = re.compile(r"(_?\d{4}(-\d\d){5})?_\d+$")  # ROS 1 puts the time before the file's number


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """frame2 before frame10, and 1.25 before 1.5 where the names are times in seconds."""

    def key(path: Path) -> list[tuple[str, int, str]]:
        parts = re.findall(r"(\D*)(\d*)(\.\d+)?", path.stem.casefold())
        return [(text, int(whole or -1), fraction) for text, whole, fraction in parts]

    return sorted(sorted(paths), key=key)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Hidden files are left out: macOS leaves a `._` twin of each file on a memory stick."""
    endings = tuple(suffixes)
    named = (path for path in folder.iterdir() if path.name.lower().endswith(endings) and path.name[0] != ".")
    return natural_order(path for path in named if path.is_file())


def sequence_folder(path: Path) -> Path:
    """The MOTChallenge folder that a path is, or would be a part of."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (resolve would take the name of a link's target)
    folder = path if path.is_dir() else path.parent
    return folder.parent if folder.name in ("det", "gt", "img1") else folder


def recording_name(path: Path) -> str:
    """The parts of a MOTChallenge sequence are all called alike, and go by the sequence's name."""
    if path.stem in ("video", "det", "img1") and is_mot_folder(sequence_folder(path)):
        return sequence_folder(path).name
    path = path.resolve() if path.name in ("", "..") else path
    return path.name if path.is_dir() else Path(path.name.removesuffix(".zstd").removesuffix(".active")).stem


def is_mot_folder(path: Path) -> bool:
    return any((path / name).exists() for name in ("seqinfo.ini", "img1", "det/det.txt"))


def bag_files(path: Path) -> list[Path]:
    """The files of the one bag at this path, in order. Empty if it is no bag, or a folder of several."""
    if not path.is_dir():
        return [path] if path.name.lower().endswith(BAG_SUFFIXES) else []
    # While a file is being compressed both exist, and only the plain one is whole.
    files = [
        file for file in files_in(path, BAG_SUFFIXES) if file.suffix != ".zstd" or not file.with_suffix("").exists()
    ]
    if files and (listed := _listed_files(path / "metadata.yaml")):
        for missing in (file for file in listed if not file.is_file()):
            raise InputError(f"{missing} is missing. Restore it, or delete metadata.yaml to read the other files")
        return listed
    names = [recording_name(file) for file in files]
    is_split = all(map(_SPLIT_ENDING.search, names)) and len({_SPLIT_ENDING.sub("", name) for name in names}) == 1
    return files if is_split or names == [recording_name(path)] else []


def _listed_files(metadata: Path) -> list[Path]:
    try:
        names = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        return [metadata.with_name(Path(name).name) for name in names]
    except (FileNotFoundError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return []  # the recorder writes it last, so a power cut leaves none or half of one


def pictures_in(folder: Path) -> list[Path]:
    """The image files of an image folder or a MOTChallenge sequence, or else the sequence's one video."""
    inner = folder / read_sequence_info(folder).image_folder
    if images := files_in(inner if inner.is_dir() else folder, IMAGE_SUFFIXES):
        return images
    videos = files_in(folder, VIDEO_SUFFIXES)
    videos = [video for video in videos if video.stem in ("video", folder.name)] or videos
    if len(videos) > 1:
        raise InputError(f"{folder} holds several videos ({', '.join(video.name for video in videos)}): name one")
    return videos
