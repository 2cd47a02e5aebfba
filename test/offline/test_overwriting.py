"""What is never written over, and what is."""

import os
import shutil
from pathlib import Path

import pytest
from offline import scene

from hmp_ros.config import Config
from hmp_ros.offline.writing.files import check_outputs, claimed

COLOUR = "--embedder", "colour"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bag", "--out", "bag/walk.mcap"], "is an input"),
        (["bag", "--out", "link.mcap"], "is an input"),
        (["walk", "--out", "walk/det/det.txt"], "is an input"),
        (["walk", "--out", "walk/gt/gt.txt"], "hmp did not write it"),
        (["walk", "--out", "bag/walk.mcap"], "hmp did not write it"),
        (["film.mp4", "--out", "film.txt", "--video"], "is an input"),
        (["--video", "film.mp4", "walk", "--out", "r.txt"], "hmp did not write it"),
        (["walk", "--out", "r.txt", "--report", "film.mp4"], "must end in .html"),
        (["walk", "film.mp4", "--out", "r.txt"], "must name folders"),
    ],
)
def test_nothing_of_the_users_is_overwritten(hmp, sequence, bag, tmp_path, arguments, cause):
    shutil.copytree(sequence, "walk")
    shutil.copytree(bag, "bag")
    os.link("bag/walk.mcap", "link.mcap")
    scene.write_video(tmp_path / "film.mp4")
    before = contents()
    assert cause in hmp("track", *arguments, status=2).error
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("truth/walk.txt", ["--out", "truth"]),
        ("points.csv", ["--out", "points.csv"]),
        ("r.txt.json", ["--out", "r.txt"]),
        ("r.partial.txt", ["--out", "r.txt"]),
        ("r.partial.mp4", ["--out", "r.txt", "--video"]),
        ("index.html", ["--out", "r.txt", "--report", "index.html"]),
        ("site/report.html", ["--out", "site", "--report"]),
    ],
)
def test_no_other_file_under_an_outputs_name_is_replaced(hmp, sequence, name, options):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("1,1,5,5,9,9,1,1,1\n")
    before = contents()
    assert f"{name} exists and hmp did not write it" in hmp("track", sequence, *options, status=2).error
    assert contents() == before


def test_eval_replaces_only_its_own_page(hmp, sequence):
    for _ in range(2):
        hmp("eval", sequence / "gt/gt.txt", "--report", "r.html")
    Path("r.html").write_text("<h1>mine</h1>")
    hmp("eval", sequence / "gt/gt.txt", "--report", "r.html", status=2)
    assert Path("r.html").read_text() == "<h1>mine</h1>"


def test_a_result_that_was_corrected_by_hand_is_kept(hmp, sequence):
    hmp("track", sequence / "det/det.txt", "--out", "r.txt")
    Path("r.txt").write_text(corrected := Path("r.txt").read_text().replace("\n5,2,", "\n5,3,"))
    assert "changed since" in hmp("track", sequence / "det/det.txt", "--out", "r.txt", status=2).error
    assert Path("r.txt").read_text() == corrected


@pytest.mark.parametrize(
    "options", [["--out", "results"], ["--out", "results", "--format", "mcap"], ["--video", "videos"]]
)
def test_a_recording_of_the_same_name_does_not_replace_anothers_result(hmp, bag, options):
    for day in "mon", "tue":
        shutil.copytree(bag, f"{day}/walk")
    for source in "mon/walk", "mon/walk/walk.mcap":
        hmp("track", source, *COLOUR, *options)
    before = contents()
    assert "another recording" in hmp("track", "tue/walk", *COLOUR, *options, status=2).error
    assert contents() == before


def test_one_camera_does_not_replace_anothers_result(hmp, tmp_path):
    bag = scene.write_bag(tmp_path / "rig", [*scene.messages(2, "/front"), *scene.messages(2, "/rear")])
    hmp("track", bag, *COLOUR, "--topic", "front/image", "--out", "results")
    assert "or camera" in hmp("track", bag, "--topic", "/rear/image", "--out", "results", status=2).error


def test_two_runs_do_not_write_one_file(hmp, sequence):
    with claimed(Path("r.txt")):
        assert "Another run" in hmp("track", sequence / "det/det.txt", "--out", "r.txt", status=2).error
    assert contents() == {}


def test_the_files_of_every_release_open_and_are_ours(hmp, shared, sequence):
    Path("points.csv").write_text("320,360,5,0\n120,440,3,1.5\n520,440,3,-1.5\n240,300,10,2\n")
    releases = sorted((shared / "released").iterdir())
    assert releases
    for release in releases:
        folder = Path(shutil.copytree(release, release.name, copy_function=shutil.copyfile))
        folder.chmod(0o755)
        for result in (notes.with_suffix("") for notes in folder.glob("*.json")):
            run = hmp("eval", result, "--truth", shared / "data/TUD-Stadtmitte", "--report", "r.html")
            assert float(run.out.splitlines()[1].split()[4]) > 70
            assert "Time per stage" in Path("r.html").read_text("utf-8")
            hmp("track", sequence / "det/det.txt", "--out", result)
        assert Config.load(folder / "floor.yaml").world.homography
        assert Config.load(folder / "tuned.yaml") != Config()
        check_outputs([folder / "tuned.yaml"], ())
        hmp("calibrate", "points.csv", "--image-size", "640x480", "--out", folder / "floor.yaml")
