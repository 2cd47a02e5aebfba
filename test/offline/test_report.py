"""The report, in a real browser."""

import base64
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from offline import scene

RED, BLUE = 2, 0


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the path")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser):
    """Opens a report, and checks that it asks for nothing else and that every picture loads."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))

    def load(name):
        page.goto(address := Path(name).absolute().as_uri())
        assert (requests, errors) == ([address], [])
        assert page.evaluate("[...document.images].every(image => image.naturalWidth == 72)")
        return page

    yield load
    page.close()


def colours(card):
    """The strongest channel in the middle of each thumbnail."""
    jpegs = [base64.b64decode(image.get_attribute("src").partition(",")[2]) for image in card.locator("img").all()]
    return [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[54, 36].argmax() for jpeg in jpegs]


def test_two_runs_side_by_side_with_each_switch(hmp, show, sequence):
    hmp("track", sequence, "--detections", "--embedder", "colour", "--out", "good.txt")
    rows = np.loadtxt("good.txt", delimiter=",")
    rows[20:, 1] = 3 - rows[20:, 1]
    np.savetxt("swapped.txt", rows, delimiter=",")
    hmp("eval", "good.txt", "swapped.txt", "--truth", sequence, "--report", "r.html")
    page = show("r.html")

    cells = [row.locator("td").all_inner_texts() for row in page.locator("#scores tbody tr").all()[:2]]
    assert [(row[1], row[5], row[7], row[8]) for row in cells] == [
        ("good", "100.000", "0", "0"),
        ("swapped", "50.000", "2", "2"),
    ]
    left, right = (timeline.bounding_box() for timeline in page.locator(".timeline").all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
    assert "embed" in page.locator(".stages").first.inner_text()
    assert [colours(card) for card in page.locator("article.switch").all()] in (
        [[RED] * 2, [BLUE] * 2],
        [[BLUE] * 2, [RED] * 2],
    )
    assert colours(page.locator("article.mixed").first) == [RED, RED, BLUE, BLUE]

    page.locator("circle.switch").first.click()
    assert all(text in page.locator("article:target").inner_text() for text in ("→", "frame 10", "frame 11"))
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_recorded_tracks_with_no_truth_and_no_model(hmp, show, tmp_path):
    hostile = "<script>document.title='run'</script>"
    entries = [entry for entry in scene.messages(40) if "image" in entry[0]]
    for index in range(40):
        message = scene.detections(index, scene.header(index), ids=("1", hostile))
        message.detections[:] = message.detections[int(10 <= index < 30) : 2 if index < 25 else 1]
        entries.append(("/tracks", scene.time_s(index) + 0.05, message))
    hmp("eval", scene.write_bag(tmp_path / "<b>night", entries), "--report", "r.html")
    page = show("r.html")

    assert page.locator(".totals p").all_inner_texts() == ["2births", "1losses", "1revivals"]
    assert "after 2.6 s" in page.locator("article.revival").inner_text()
    assert colours(page.locator("article.revival")) == [RED, RED]
    assert [colours(card) for card in page.locator("article.life").all()] == [[RED] * 4, [BLUE] * 4]
    assert hostile in page.locator("article.life").last.inner_text()
    assert (page.locator("h2").inner_text(), page.locator("script").count()) == ("<b>night", 0)


def test_from_a_bag_to_scores_and_a_report_in_one_command(hmp, show, bag, sequence):
    assert "100.000" in hmp("track", bag, "--embedder", "colour", "--truth", sequence, "--report", "r.html").out
    assert show("r.html").locator("img").count() == 8
    assert [path.name for path in Path().iterdir()] == ["r.html"]


def test_a_crowded_result_shows_the_longest_and_says_so(hmp, show):
    Path("r.txt").write_text("".join(f"{n},{n},0,0,5,5\n" for n in range(1, 3001)) + "3001,3000,0,0,5,5\n")
    hmp("eval", "r.txt", "--report", "r.html")
    page = show("r.html")
    assert "the 1000 longest of 3000" in page.locator("summary").last.inner_text()
    assert "ID 3000" in page.locator("article").last.inner_text()
    assert "pass the recording with --source" in page.inner_text("body")
