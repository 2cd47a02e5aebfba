"""No engine is trusted until it has agreed with 32-bit arithmetic on the processor."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from hmp_ros.errors import InputError
from hmp_ros.vision.arrays import Floats, Image, Size
from hmp_ros.vision.cache import digest, remembered
from hmp_ros.vision.images import decode_file
from hmp_ros.vision.networks import one_line
from hmp_ros.vision.runtimes.base import SIZES_KEPT, Engine, Fit, Network, Picture
from hmp_ros.vision.sources import UnavailableError

Agreement = Callable[[Engine, Engine, Size], bool]  # whether two engines give the same results at this input size
SAMPLE_SIZE = (640, 480)
SAMPLE_PEOPLE = np.array(
    [[150, 120, 179, 200], [177, 131, 205, 215], [368, 134, 403, 219], [388, 150, 424, 248], [426, 129, 462, 207]],
    float,
)


@cache
def _sample() -> Image:
    return decode_file((Path(__file__).parent.parent / "sample.jpg").read_bytes())


def sample_picture(size: Size) -> Picture:
    """A frame of the demo's clip (PETS 2009): a street with six people."""
    return Picture(cv2.resize(_sample(), size))


class CheckedEngine:
    """Runs each input size on the first of `engines` that agrees with the reference. Verdicts are kept on disk."""

    def __init__(
        self, network: Network, engines: Sequence[Engine], reference: Callable[[], Engine], agree: Agreement
    ) -> None:
        self.warnings: list[str] = []
        self.latest = engines[0]
        self._network, self._engines, self._reference, self._agree = network, engines, reference, agree
        self._chosen = lru_cache(SIZES_KEPT)(self._choose)
        self._choosing = Lock()

    def for_size(self, size: Size) -> Engine:
        with self._choosing:
            self.latest = self._chosen(size)
            return self.latest

    def run_frames(self, pictures: Sequence[Picture], fits: Sequence[Fit], overlapped: bool = False) -> list[Floats]:
        """One batch for each input size among the pictures."""
        outputs: dict[int, Floats] = {}
        for canvas in dict.fromkeys(fit.canvas for fit in fits):
            rows = [row for row, fit in enumerate(fits) if fit.canvas == canvas]
            batch = self.for_size(canvas).run_frames([pictures[r] for r in rows], [fits[r] for r in rows], overlapped)
            outputs.update(zip(rows, batch, strict=True))
        return [outputs[row] for row in range(len(fits))]

    def recheck(self, size: Size) -> bool:
        """Compares with the reference again, whatever verdict is kept."""
        return self._agree(self.for_size(size), self._reference(), size)

    def _choose(self, size: Size) -> Engine:
        for engine in self._engines:
            try:
                if self._is_right(engine, size):
                    return engine
                problem = InputError(f"{self._network.name} with {engine.description} disagrees with the processor")
            except UnavailableError:
                raise
            except InputError as error:
                problem = error
            except RuntimeError as error:  # how CUDA reports too little memory, or a GPU that this build does not know
                problem = InputError(f"{self._network.name} with {engine.description} fails: {one_line(error)}")
        raise problem

    def _is_right(self, engine: Engine, size: Size) -> bool:
        name = f"agrees-{digest(self._network.digest, self._network.pixels, engine.description, engine.prepare(size))}"
        is_reference = (engine.device, engine.precision) == ("cpu", "f32")
        return is_reference or remembered(name, lambda: self._agree(engine, self._reference(), size)) is True
