"""What `dev venv` decides and checks. tools/ubuntu/check runs all of it, over Ubuntu's versions."""

import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

TOOLS = Path(__file__).resolve().parents[2] / "tools"
install = SimpleNamespace(**runpy.run_path(str(TOOLS / "venv_install.py")))
PROJECT = install.tomllib.loads(install.PYPROJECT.read_text())["project"]
JETPACK = {"numpy": "1.21.5", "torch": "2.8.0a0+5228986c39.nv25.6", "torchvision": "0.22.0a0", "tensorrt": "10.3.0"}


def wanted(*extras):
    return list(install.requirements(PROJECT, extras))


def check(*extras, **environment):
    command = [sys.executable, TOOLS / "venv_check.py", *extras]
    return subprocess.run(command, env=os.environ | environment, text=True, capture_output=True)


def test_tensorrt_brings_the_torch_extra_and_never_this_package_from_an_index():
    assert {one.name for one in wanted("tensorrt")} == {one.name for one in wanted("torch")} | {"tensorrt"}


def test_a_misspelt_extra_is_refused():
    with pytest.raises(SystemExit, match=r"no extra 'toch'.*torch"):
        wanted("toch")


def test_a_vendors_builds_and_the_major_version_of_numpy_stay():
    assert set(install.pins(wanted("tensorrt"), JETPACK | {"pillow": "9.0.1"}, is_jetson=True)) == {
        "numpy==1.*",
        "torch==2.8.0a0+5228986c39.nv25.6",
        "torchvision==0.22.0a0",
        "tensorrt==10.3.0",
    }


def test_what_was_not_asked_for_is_not_pinned():
    assert list(install.pins(wanted(), JETPACK | {"torch": "2.3.0"}, is_jetson=True)) == ["numpy==1.*"]


def test_an_old_torch_is_passed_over_with_its_torchvision_except_on_a_jetson():
    installed = {"numpy": "2.2.6", "torch": "2.3.0", "torchvision": "0.18.0"}
    assert list(install.pins(wanted("torch"), installed, is_jetson=False)) == ["numpy==2.*"]
    with pytest.raises(SystemExit, match=r"torch 2\.3\.0 .* Jetson"):
        list(install.pins(wanted("torch"), installed, is_jetson=True))


def test_the_check_passes_here_and_imports_the_node():
    if not find_spec("rclpy"):
        pytest.skip("needs ROS 2: use ./dev test")
    done = check(ROS_DISTRO="jazzy")
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("is ready.\n")


@pytest.mark.parametrize(("module", "extras"), [("llvmlite", []), ("cv2", []), ("rclpy", []), ("optuna", ["tune"])])
def test_the_check_ends_with_the_cause(tmp_path, module, extras):
    (tmp_path / f"{module}.py").write_text("raise ImportError('failed to load') from OSError('libold.so is missing')")
    path = f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"
    done = check(*extras, PYTHONPATH=path, ROS_DISTRO="" if extras else "jazzy")
    assert done.returncode == 1
    assert "raised OSError: libold.so is missing" in done.stderr.partition("This venv cannot run hmp_ros")[2]
