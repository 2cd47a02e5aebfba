"""Gives pip the version in package.xml. Everything else is in pyproject.toml, and colcon uses neither file."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import setuptools

# Ubuntu 22.04's pip lets the system's setuptools into the build, which would install an empty UNKNOWN-0.0.0.
if int(setuptools.__version__.partition(".")[0]) < 61:
    sys.exit(
        f"setuptools {setuptools.__version__} cannot read pyproject.toml. Run: python3 -m pip install --upgrade pip"
    )

setuptools.setup(version=ElementTree.parse(Path(__file__).with_name("package.xml")).findtext("version"))
