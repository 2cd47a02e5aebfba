import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[2]


def build(kind, source):
    script = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    done = subprocess.run([sys.executable, "-c", script], cwd=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return next((source / "dist").iterdir())


def test_a_wheel_built_from_the_sdist_has_every_file_and_the_version_of_package_xml(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "hmp_ros", source / "hmp_ros", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "setup.py", "MANIFEST.in", "package.xml", "README.md":
        shutil.copy(ROOT / name, source)
    for name in "weights.npz", "weights.json":
        (source / "hmp_ros" / "tracking" / name).touch()
    files = {str(path.relative_to(source)) for path in source.glob("hmp_ros/**/*") if path.is_file()}

    shutil.unpack_archive(build("sdist", source), tmp_path / "unpacked")
    wheel = build("wheel", next((tmp_path / "unpacked").iterdir()))

    assert files - set(ZipFile(wheel).namelist()) == set()
    assert wheel.name.startswith(f"hmp_ros-{ElementTree.parse(ROOT / 'package.xml').findtext('version')}-")
