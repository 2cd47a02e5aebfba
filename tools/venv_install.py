"""Installs the dependencies of pyproject.toml, but not the package, into a venv that sees the system's packages.

Everything comes in its newest version: a system's old Pillow, SymPy or SciPy often meets a stated bound and then fails.
What ROS or a vendor built against stays: torch, TensorRT, OpenCV and the major version of NumPy.
"""

import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
# Not ours, but they break in the system's versions. Numba imports any coverage that it finds. torch asks for a newer
# setuptools, which needs the packages of `core` in newer versions too; from 80 on, colcon cannot use it.
BYSTANDERS = ["coverage>=7.6.1", "setuptools[core]>=77,<80"]


def requirements(project: dict[str, Any], extras: list[str]) -> Iterator[Requirement]:
    yield from map(Requirement, project["dependencies"])
    offered = project["optional-dependencies"]
    for extra in extras:
        if extra not in offered:
            sys.exit(f"There is no extra '{extra}'. Choose from {', '.join(offered)}")
        for requirement in map(Requirement, offered[extra]):
            if requirement.name == project["name"]:
                yield from requirements(project, sorted(requirement.extras))
            else:
                yield requirement


def pins(wanted: list[Requirement], installed: dict[str, str], is_jetson: bool) -> Iterator[str]:
    def is_kept(name: str) -> bool:
        bounds = [requirement.specifier for requirement in wanted if requirement.name == name]
        if not bounds or name not in installed:
            return False
        unmet = [bound for bound in bounds if not bound.contains(installed[name], prereleases=True)]
        if unmet and is_jetson:
            sys.exit(
                f"{name} {installed[name]} is not {unmet[0]}, and PyPI's is not built for Jetson: install NVIDIA's"
            )
        return not unmet

    kept = [name for name in ("torch", "tensorrt") if is_kept(name)]
    if "torch" in kept and is_kept("torchvision"):
        kept.append("torchvision")
    yield from (f"{name}=={installed[name]}" for name in kept)
    if "numpy" in installed:
        yield f"numpy=={installed['numpy'].partition('.')[0]}.*"


def main(extras: list[str]) -> int:
    wanted = list(requirements(tomllib.loads(PYPROJECT.read_text())["project"], extras))
    installed = {package.name: package.version for package in reversed(list(distributions()))}
    kept = list(pins(wanted, installed, is_jetson=Path("/etc/nv_tegra_release").exists()))
    # pip cannot see a system's OpenCV.
    if not subprocess.run([f"{sys.base_prefix}/bin/python3", "-c", "import cv2"], capture_output=True).returncode:
        wanted = [requirement for requirement in wanted if requirement.name != "opencv-python-headless"]
    # The system's own packages would be listed as in conflict, though they never run on this venv.
    pip = [sys.executable, "-m", "pip", "install", "--upgrade", "--upgrade-strategy=eager", "--no-warn-conflicts"]
    return subprocess.run([*pip, *map(str, wanted), *kept, *BYSTANDERS]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
