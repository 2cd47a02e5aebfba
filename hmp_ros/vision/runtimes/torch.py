"""Networks on a torch device. A frame is uploaded once, as bytes, and is resized and cropped there."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hmp_ros.vision.arrays import Floats, Size
from hmp_ros.vision.runtimes.base import PADDING, Engine, Fit, Network, Picture, crop_corners
from hmp_ros.vision.runtimes.cuda_graphs import RecordedForward

_GRAPHS_KEPT = 24


def cuda_is_usable() -> bool:
    return torch.cuda.is_available()


class DeviceEngine(Engine):
    """Prepares a network's input on the device. Subclasses run the network."""

    def __init__(self, network: Network, precision: str, device: str) -> None:
        self.precision, self.device = precision, device
        self._network = network
        self._running = Lock()

    @property
    def hardware(self) -> str:
        if self.device != "cuda":
            return self.device
        return f"{torch.cuda.get_device_name()} {torch.cuda.get_device_capability()}"

    @abstractmethod
    def forward(self, batch: Tensor) -> Tensor:
        """The network's output, in a tensor that later calls leave alone."""

    @torch.inference_mode()
    def run_frames(self, pictures: Sequence[Picture], fits: Sequence[Fit], overlapped: bool = False) -> list[Floats]:
        return list(self._run([self._fitted(picture, fit) for picture, fit in zip(pictures, fits, strict=True)]))

    @torch.inference_mode()
    def run_crops(self, pictures: Sequence[Picture], boxes: Sequence[Floats], size: Size) -> Floats:
        return self._run([self._crops(p, own, size) for p, own in zip(pictures, boxes, strict=True) if len(own)])

    @cached_property
    def _normalisation(self) -> Tensor:
        pixels = self._network.pixels
        return torch.tensor([pixels.mean, pixels.spread], device=self.device).view(2, 3, 1, 1)

    def _run(self, images: list[Tensor]) -> Floats:
        batch, (mean, spread) = torch.cat(images), self._normalisation
        batch = ((batch.flip(1) if self._network.pixels.rgb else batch) - mean) / spread
        with self._running:
            outputs = [self.forward(part) for part in torch.split(batch, self._network.most_batched)]
            return torch.cat(outputs).float().cpu().numpy()

    def _upload(self, array: Floats, kind: torch.dtype) -> Tensor:
        # torch reuses pinned blocks, and only once the copy from them has ended.
        staged = torch.empty(array.shape, dtype=kind, pin_memory=self.device == "cuda")
        staged.numpy()[...] = array
        return staged.to(self.device, non_blocking=True)

    def _pixels(self, picture: Picture) -> Tensor:
        if self.device not in picture.uploads:
            picture.uploads[self.device] = self._upload(picture.image, torch.uint8)
        uploaded: Tensor = picture.uploads[self.device]
        return uploaded.permute(2, 0, 1)[None].float()

    def _fitted(self, picture: Picture, fit: Fit) -> Tensor:
        content = functional.interpolate(
            self._pixels(picture), fit.content[::-1], mode="bilinear", antialias=fit.antialias
        )
        right, below = fit.canvas[0] - fit.content[0], fit.canvas[1] - fit.content[1]
        return functional.pad(content, (0, right, 0, below), value=PADDING)

    def _crops(self, picture: Picture, boxes: Floats, size: Size) -> Tensor:
        """All of a picture's crops in one lookup, at the positions that OpenCV's resize would read."""
        corners = crop_corners(boxes, picture.size)
        x, y = (
            self._upload(
                _positions(corners[:, axis], corners[:, axis + 2], size[axis], picture.size[axis]), torch.float
            )
            for axis in (0, 1)
        )
        grid = torch.stack([x[:, None].expand(-1, size[1], -1), y[..., None].expand(-1, -1, size[0])], dim=-1)
        strip = functional.grid_sample(self._pixels(picture), grid.view(1, -1, size[0], 2), align_corners=False)
        return strip.reshape(3, len(boxes), size[1], size[0]).transpose(0, 1)


def _positions(starts: Floats, ends: Floats, count: int, image_length: int) -> Floats:
    """`count` evenly spread positions between each start and end, from -1 to 1 across the image."""
    starts, ends = starts[:, None], ends[:, None]
    centres: Floats = np.clip(starts + (np.arange(count) + 0.5) * (ends - starts) / count, starts + 0.5, ends - 0.5)
    return centres * (2 / image_length) - 1


class TorchEngine(DeviceEngine):
    runtime = "torch"

    def __init__(self, network: Network, precision: str, device: str) -> None:
        super().__init__(network, precision, device)
        self._graphs = lru_cache(_GRAPHS_KEPT)(self._record)

    def prepare(self, size: Size) -> str:
        self._module  # noqa: B018 - loads it
        return f"{torch.__version__} {self.hardware}"

    def forward(self, batch: Tensor) -> Tensor:
        if self.device != "cuda":
            return self._eager(batch)
        # A graph has one batch size, so large batches are rounded up to a few sizes.
        rows = len(batch) if len(batch) <= 8 else -(-len(batch) // 8) * 8
        return self._graphs((rows, *batch.shape[1:]))(batch)

    @cached_property
    def _module(self) -> Any:
        assert self._network.torch_module
        with torch.inference_mode(False):
            return self._network.torch_module().to(self.device, memory_format=torch.channels_last)

    def _eager(self, batch: Tensor) -> Tensor:
        # Autocast keeps normalisation, softmax and sampling positions in 32 bits.
        with torch.autocast(self.device, torch.float16, enabled=self.precision == "f16", cache_enabled=False):
            output: Tensor = self._module(batch.contiguous(memory_format=torch.channels_last))
        return output

    def _record(self, shape: tuple[int, ...]) -> RecordedForward:
        return RecordedForward(self._network.name, self._eager, shape, self.device)
