from types import SimpleNamespace

import pytest
from offline import scene

from hmp_ros.cli import main


@pytest.fixture
def hmp(capsys, caplog, tmp_path, monkeypatch):
    """Runs a command in the test's own folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        caplog.clear()
        found = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        log = "\n".join(caplog.messages)
        assert found == status, f"{err}\n{log}"
        return SimpleNamespace(out=out, error=err.rpartition("hmp: ")[2], err=err, log=log)

    return run


@pytest.fixture
def track(hmp, tmp_path):
    """The text result of a source, with the embedder that needs no weights."""

    def run(*arguments):
        hmp("track", *arguments, "--embedder", "colour", "--out", "result.txt")
        return (tmp_path / "result.txt").read_text()

    return run


@pytest.fixture(scope="session")
def sequence(tmp_path_factory):
    return scene.write_sequence(tmp_path_factory.mktemp("data") / "walk")


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    return scene.write_bag(tmp_path_factory.mktemp("data") / "walk", scene.messages())


@pytest.fixture(scope="session")
def expected(sequence, tmp_path_factory):
    """What every form of the scene must give."""
    path = tmp_path_factory.mktemp("expected") / "walk.txt"
    assert main(["track", str(sequence), "--detections", "--embedder", "colour", "--out", str(path)]) == 0
    rows = [line.split(",") for line in path.read_text().splitlines()]
    assert len(rows) == 2 * scene.LENGTH
    assert {(row[1], float(row[3]) > 50) for row in rows} in ({("1", False), ("2", True)}, {("2", False), ("1", True)})
    return path.read_text()
