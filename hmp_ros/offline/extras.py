"""Libraries that come with an optional extra."""

from importlib import import_module
from typing import Any

from hmp_ros.errors import InputError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}: in the hmp_ros folder, run pip install '.[{extra}]', "
            f"or for a ROS workspace ./dev venv VENV {extra}"
        ) from None
