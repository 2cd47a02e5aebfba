"""Embedders: boxes in, a vector of each one's appearance out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from hmp_ros.config.vision import RuntimeConfig
from hmp_ros.errors import InputError
from hmp_ros.vision.arrays import Floats, Size
from hmp_ros.vision.cache import file_digest
from hmp_ros.vision.embedders.colour import colour_embeddings
from hmp_ros.vision.graphs import Graph, read_graph
from hmp_ros.vision.networks import TorchWeights
from hmp_ros.vision.runtimes import load_engine
from hmp_ros.vision.runtimes.base import IMAGENET, Engine, Network, Picture, PixelFormat
from hmp_ros.vision.runtimes.checked import SAMPLE_PEOPLE, SAMPLE_SIZE, CheckedEngine, sample_picture
from hmp_ros.vision.sources import UnavailableError, locate

COLOUR, NONE = "colour", "none"
COLOUR_SPELLINGS = (COLOUR, "color")
CROP_SIZE = (128, 256)
_MOST_ERROR = 0.15  # of a vector's length: a cosine distance of about 0.01
OSNET = "kaiyangzhou/osnet"
VALID = f"auto, {COLOUR}, {NONE}, {OSNET}, an OSNet checkpoint, or a ReID model as an ONNX file"
_OSNET_FILE = (
    f"{OSNET}/osnet_x0_25_msmt17_combineall_256x128_amsgrad_ep150_stp60_lr0.0015_b64_fb10_softmax_labelsmooth_flip_"
    "jitter.pth@a5c5cc037c24235cda3b21085b93ad77c9616224"
)
_OSNET_SHA256 = "cf55163d78fc44c62c82f85ab62d39f10438679b5abe8c698ae08cfa84aa6e18"
_CHECKPOINT_SUFFIXES = (".pth", ".pt", ".tar")


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def meaning(self) -> str:
        """Vectors can be compared where this is the same, whatever runs the network."""

    @property
    def engine(self) -> CheckedEngine | None: ...

    def __call__(self, pictures: Sequence[Picture], boxes: Sequence[Floats]) -> Floats:
        """A row for every box of every picture, in one batch. There is at least one box."""


class ColourEmbedder:
    name, meaning, engine = COLOUR, COLOUR, None

    def __call__(self, pictures: Sequence[Picture], boxes: Sequence[Floats]) -> Floats:
        return np.vstack([colour_embeddings(p.image, own) for p, own in zip(pictures, boxes, strict=True)])


@dataclass(frozen=True)
class NetworkEmbedder:
    name: str
    meaning: str
    engine: CheckedEngine
    crop_size: Size

    def __call__(self, pictures: Sequence[Picture], boxes: Sequence[Floats]) -> Floats:
        outputs = self.engine.for_size(self.crop_size).run_crops(pictures, boxes, self.crop_size)
        return outputs.reshape(len(outputs), -1)


def load_embedder(name: str, runtime: RuntimeConfig) -> Embedder:
    if name in COLOUR_SPELLINGS:
        return ColourEmbedder()
    network, crop_size = recognise(name, locate(_OSNET_FILE if name == OSNET else name, VALID))
    return NetworkEmbedder(name, network.digest, load_engine(network, runtime, crop_size, agree), crop_size)


def recognise(name: str, path: Path) -> tuple[Network, Size]:
    """The network in this file, and the size of its crops."""
    if path.is_dir():
        raise InputError(f"{name} is a Transformers model, not an embedder. Valid: {VALID}")
    network, crop_size = _osnet(name, path) if path.suffix in _CHECKPOINT_SUFFIXES else _from_onnx(name, path)
    return replace(network, largest_batch=64), crop_size


def agree(engine: Engine, reference: Engine, crop_size: Size) -> bool:
    """Whether both give nearly the same vectors for the people in the sample picture."""
    picture, boxes = sample_picture(SAMPLE_SIZE), [SAMPLE_PEOPLE]
    ours, theirs = (
        each.run_crops([picture], boxes, crop_size).reshape(len(boxes[0]), -1) for each in (engine, reference)
    )
    return bool(np.all(np.linalg.norm(ours - theirs, axis=1) <= _MOST_ERROR * np.linalg.norm(theirs, axis=1)))


def _osnet(name: str, path: Path) -> tuple[Network, Size]:
    weights = TorchWeights("osnet", path, file_digest(path))
    if name == OSNET and not _OSNET_SHA256.startswith(weights.digest):
        raise UnavailableError(f"{path} is not the published OSNet file: its SHA-256 differs")
    return Network(name, weights.digest, IMAGENET, weights.onnx_file, weights.module), CROP_SIZE


def _from_onnx(name: str, path: Path) -> tuple[Network, Size]:
    graph = read_graph(path)
    if sum(length != 1 for length in graph.output_shapes[0][1:]) != 1:
        raise InputError(f"{name} is no ReID model: it must give one vector an image, not {graph.output_shapes[0]}")
    network = Network(name, graph.digest, _pixel_format(graph), lambda _: path, fixed_batch=graph.input_shape[0])
    return network, graph.size or CROP_SIZE


def _pixel_format(graph: Graph) -> PixelFormat:
    """A graph that normalises its own input, as FastReID's does, shows by its numbers what it expects."""
    gain, offset = graph.input_gain, graph.input_offset
    mean = -offset / gain if gain else 0.0
    if gain < 0.1 or mean > 2:
        return PixelFormat(rgb=True)
    return PixelFormat(rgb=True, spread=(255.0,) * 3) if mean > 0.2 else IMAGENET
