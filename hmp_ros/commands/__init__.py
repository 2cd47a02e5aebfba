"""The subcommands of `hmp`, and the options they share.

A module here has a docstring (its help), `add_arguments(parser)` and `run(args) -> int`. Every module is imported on
every start, so each imports heavy things inside `run`.
"""

import logging
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hmp_ros.config import Config
from hmp_ros.config.rig import RigConfig
from hmp_ros.config.text import read_parameter_file

if TYPE_CHECKING:
    from hmp_ros.offline.reading.source import Source

log = logging.getLogger(__name__)
_SHORTHANDS = {"detector": "detector.model", "embedder": "embedder.model", "classes": "detector.classes"}


def add_config_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument("--detector", metavar="MODEL", help="hub id, folder or file (default: auto)")
    group.add_argument("--embedder", metavar="MODEL", help="hub id, folder, file, colour or none (default: auto)")
    group.add_argument("--classes", metavar="NAME", nargs="+", help="the classes to track (default: person)")
    group.add_argument("--config", metavar="FILE", help="a ROS parameter file, or YAML that holds only parameters")
    group.add_argument("--set", metavar="NAME=VALUE", action="append", default=[], help="one parameter; repeatable")


def rig_from(args: Namespace) -> RigConfig:
    return RigConfig().updated(read_parameter_file(Path(args.config)) if args.config else {})


def config_from(args: Namespace, topic: str | None = None) -> Config:
    """The defaults, then `--config`, then `--set`, then the options that name one parameter.

    From a rig's file, an image topic gets the settings of the camera in whose namespace it lies.
    """
    rig = rig_from(args)
    cameras = [name for name in rig.common.cameras if f"/{name}/" in f"/{topic}"]
    given = vars(args) | {"classes": args.classes and ",".join(args.classes)}
    shorthands = [f"{name}={given[option]}" for option, name in _SHORTHANDS.items() if given[option]]
    config = rig.cameras[max(cameras, key=len)] if cameras else rig.common
    return config.assigned([*args.set, *shorthands])


def add_truth_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("scoring")
    group.add_argument("--truth", type=Path, metavar="PATH", help="gt.txt, a sequence's folder, or a folder of those")
    rules = ("MOT15", "MOT17", "MOT20")
    group.add_argument("--rules", choices=rules, help="which boxes count (default: by the truth's columns and name)")
    group.add_argument("--join-returns", action="store_true", help="apply the same_person.txt beside the truth")
    group.add_argument(
        "--frames", choices=("all", "labelled"), help="which frames count (default: those that the labels cover)"
    )


def add_source_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        type=Path,
        nargs="+",
        metavar="SOURCE",
        help="a video, an image folder, a MOTChallenge sequence, a bag, or a folder of them",
    )
    group = parser.add_argument_group("reading")
    group.add_argument("--topic", help="a bag's image topic, `all` or `none` (default: the only one)")
    group.add_argument(
        "--detections",
        nargs="?",
        const="auto",
        metavar="FILE|TOPIC",
        help="take boxes from a MOTChallenge file or a topic; alone, the recording's own",
    )
    group.add_argument(
        "--answered",
        nargs="?",
        const="auto",
        metavar="TOPIC",
        help="take only the frames that a bag's recorded tracks answered",
    )
    group.add_argument("--depth", metavar="TOPIC", help="a bag's depth topic, or `none` (default: the camera's)")
    group.add_argument("--camera-info", metavar="TOPIC", help="likewise")
    group.add_argument(
        "--fps", type=positive_number, help="frames a second, in place of a video's or a folder's own times"
    )


def sources_from(args: Namespace) -> dict["Source", Config]:
    """Each recording and camera, with its settings."""
    from hmp_ros.offline.reading.opening import find_sources
    from hmp_ros.offline.reading.source import NONE, OWN, Source

    # Recorded detections stand in for `auto`, never for a detector that the user named.
    detector = config_from(args).detector.model
    by_detector = OWN if detector == "external" else None if detector == "auto" and not args.detector else NONE
    detections = args.detections or by_detector
    choices = Source(Path(), args.topic, detections, args.answered, args.depth, args.camera_info, args.fps)
    sources = find_sources(args.sources, choices, prefer_one=not (args.out and names_folder(args.out)))
    configs = {source: config_from(args, source.topic) for source in sources}
    for source in (source for source, config in configs.items() if config.cameras and not source.topic):
        log.warning("%s gets the rig's common settings; with --topic it gets its camera's", source.name)
    return configs


def names_folder(path: Path) -> bool:
    return path.is_dir() or not path.suffix


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)


def positive_count(text: str) -> int:
    positive_number(text)
    return int(text)
