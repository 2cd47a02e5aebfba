"""A network's forward pass as a CUDA graph: one launch in place of a thousand."""

import logging
from collections.abc import Callable
from threading import Event, Lock
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Forward = Callable[[Tensor], Tensor]
_WARM_UP_RUNS = 3
_RECORDING = Lock()  # one graph at a time, from its warm-up on
# In torch as JetPack ships it, a capture marks the process's random generator, and every replay fails on that mark.
_CAPTURING = Lock()
_CAPTURE_FAILED = Event()  # then the mark stays
_log = logging.getLogger(__name__)


class WithoutHostCopies(TorchFunctionMode):
    """After one pass under this, the next copies nothing from the host, which a graph could not record."""

    def __init__(self) -> None:
        super().__init__()
        self._constants: dict[str, Tensor] = {}
        self._read: WeakValueDictionary[int, Tensor] = WeakValueDictionary()

    def outside_tensors(self) -> list[Tensor]:
        """Those that were read and outlive the pass. A graph knows only their addresses, so they must be kept."""
        return list(self._read.values())

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for given in *args, *kwargs.values():
            tensors = given if isinstance(given, list | tuple) else (given,)
            self._read.update({id(each): each for each in tensors if isinstance(each, Tensor)})
        if func is Tensor.__setitem__ and isinstance(args[2], int | float) and _is_view_index(args[1]):
            args[0][args[1]].fill_(args[2])  # D-FINE and RT-DETR write down their feature maps' sizes this way
            return None
        if func is torch.tensor and not isinstance(args[0], Tensor):
            if (key := repr((args, kwargs))) not in self._constants:
                self._constants[key] = func(*args, **kwargs)
            return self._constants[key].clone()
        return func(*args, **kwargs)


def _is_view_index(index: object) -> bool:
    return all(part is ... or type(part) in (int, slice) for part in (index if isinstance(index, tuple) else (index,)))


class RecordedForward:
    """Takes batches of this shape, or with fewer rows. Where no graph can be had, it runs `eager`."""

    def __init__(self, name: str, eager: Forward, shape: tuple[int, ...], device: str) -> None:
        self._eager, self._given = eager, torch.zeros(shape, device=device)
        side, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        self._mode = WithoutHostCopies()
        with _RECORDING, torch.cuda.stream(side):
            if _CAPTURE_FAILED.is_set():
                return
            with self._mode:
                for _ in range(_WARM_UP_RUNS):
                    eager(self._given)
            with _CAPTURING:
                try:
                    with torch.cuda.graph(self._graph, stream=side, capture_error_mode="thread_local"), self._mode:
                        self._output = eager(self._given)
                except RuntimeError as error:
                    _CAPTURE_FAILED.set()
                    _log.warning("CUDA graphs are off: %s cannot be recorded (%s)", name, str(error).partition("\n")[0])
            self._held = self._mode.outside_tensors()  # Transformers' caches drop theirs when other shapes come

    def __call__(self, batch: Tensor) -> Tensor:
        with _CAPTURING:
            if not _CAPTURE_FAILED.is_set():
                self._given[: len(batch)] = batch
                self._graph.replay()
                return self._output[: len(batch)].clone()
        return self._eager(batch)
