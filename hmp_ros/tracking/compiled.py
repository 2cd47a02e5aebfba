"""Numba compilation, cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_numba: Any = numba
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "no_cfunc_wrapper": True}


@cache
def _digest_of(layer: str) -> str:
    """Of all that a kernel of this layer may call: the layer itself, and the tracker."""
    package = Path(__file__).parents[1]
    sources = sorted({path for folder in (layer, "tracking") for path in (package / folder).rglob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def compiled(function: F) -> F:
    """For functions that other compiled code calls."""
    return cast(F, _numba.njit(**_OPTIONS)(function))


def kernel(function: F) -> F:
    """For functions that Python calls on every frame. They may call compiled code of their layer and of `tracking`."""
    # Numba names its cache after the function, and would not notice a change in another file that it calls into.
    function.__qualname__ += f"_{_digest_of(function.__module__.split('.')[1])}"
    dispatcher: Any = compiled(function)
    with suppress(RuntimeError):  # nowhere to write: compile on every start
        dispatcher.enable_caching()
    return cast(F, dispatcher)
