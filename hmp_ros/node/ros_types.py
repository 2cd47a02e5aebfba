"""The classes that rclpy knows messages and services by."""

from importlib import import_module
from typing import Any


def ros_type(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    return getattr(import_module(f"{package}.{kind}"), name)
