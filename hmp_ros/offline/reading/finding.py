"""The recordings in a folder, and their names. What is left out is said."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hmp_ros.errors import InputError
from hmp_ros.offline.reading.mot import read_sequence_info
from hmp_ros.offline.reading.paths import (
    BAG_SUFFIXES,
    IMAGE_SUFFIXES,
    TABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    bag_files,
    files_in,
    is_mot_folder,
    natural_order,
    recording_name,
)
from hmp_ros.offline.writing.ownership import is_ours

log = logging.getLogger(__name__)
_MOST_SNAPSHOTS = 9  # beside other recordings, so few images are no sequence
_MOST_NAMED = 50
_WITHOUT_FOOTAGE = (*TABLE_SUFFIXES, ".json", ".yaml", ".yml", ".ini", ".md", ".html", ".xml", ".log", "-wal", "-shm")


def find_recordings(path: Path, prefer_one: bool = False) -> dict[Path, str]:
    """The path itself, or those in and below it. With `prefer_one`, a folder that is a recording stands alone."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return {path: recording_name(path)}
    left_out: list[Path] = []
    found = list(_walk(path, set(), left_out))
    if prefer_one and path in found:
        found, left_out = [path], left_out + [inner for inner in found if inner != path]
    if left_out:
        named = ", ".join(str(inner.relative_to(path)) for inner in left_out[:_MOST_NAMED])
        rest = f" and {len(left_out) - _MOST_NAMED} more" if len(left_out) > _MOST_NAMED else ""
        log.warning("%s: left out %s%s. To track one, name it as the source", path, named, rest)
    if not found:
        raise InputError(f"{path} holds no bag, video, images or MOTChallenge sequence")
    folders = {inner: inner.relative_to(path).parent.parts for inner in found}
    names = {inner: "-".join((*folders[inner], recording_name(inner))) for inner in found}
    uses = Counter(names.values())
    return {
        inner: "-".join((*folders[inner], inner.name)) if uses[name] > 1 and inner.is_file() else name
        for inner, name in names.items()
    }


def _walk(folder: Path, seen: set[Path], left_out: list[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back to a folder above
        return
    children = natural_order(child for child in folder.iterdir() if child.name[0] != ".")
    try:
        is_bag = any(not _is_output(file) for file in bag_files(folder))
        own = _parts_of_sequence(folder) if is_mot_folder(folder) else None
    except InputError:  # opening it reports the error, and the others go on
        yield folder
        return
    images, found = set(files_in(folder, IMAGE_SUFFIXES)), list[Path]()
    for child in (child for child in children if child not in (own or ()) and child not in images):
        name = child.name.lower()
        if child.is_dir():
            try:
                found += _walk(child, seen | {folder.resolve()}, left_out)
            except PermissionError:
                left_out.append(child)
        elif name.endswith(_WITHOUT_FOOTAGE) or (is_bag and name.endswith(BAG_SUFFIXES)):
            continue
        else:
            is_recording = name.endswith(BAG_SUFFIXES + VIDEO_SUFFIXES) and not _is_output(child)
            (found if is_recording else left_out).append(child)
    if own is not None:
        left_out += found
        yield folder
        return
    if is_bag or len(images) > (_MOST_SNAPSHOTS if found else 0):
        yield folder
    if is_bag or (found and len(images) <= _MOST_SNAPSHOTS):
        left_out += natural_order(images)
    yield from found


def _parts_of_sequence(folder: Path) -> set[Path]:
    images, videos = folder / read_sequence_info(folder).image_folder, files_in(folder, VIDEO_SUFFIXES)
    is_alone = len(videos) == 1 and not images.is_dir()
    own_videos = (video for video in videos if is_alone or video.stem in ("video", folder.name))
    return {images, folder / "det", folder / "gt", *own_videos}


def _is_output(file: Path) -> bool:
    is_signed = file.is_file() and file.suffix.lower() in (".mcap", *VIDEO_SUFFIXES)
    try:
        return file.stem.endswith(".partial") or (is_signed and is_ours(file))
    except OSError:  # opening it reports the error
        return False
