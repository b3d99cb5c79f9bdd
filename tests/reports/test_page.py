import shutil

import pytest
from playwright.sync_api import sync_playwright

import keras_leaf
from tests.helpers import leaf, painted, save

TAG = '<img src=x onerror="document.title=1">'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def report(classifier_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for number in range(70):
        disease = "rust" if number < 64 else "healthy"
        save(folder / "in" / f"plot {number % 2}" / f"{number}.png", leaf(number, disease, (128, 128))[0])
    save(folder / "in" / f"{TAG}.png", painted((64, 64)))
    (folder / "in" / "empty.jpg").touch()
    model = keras_leaf.load(classifier_run)
    keras_leaf.predict_to_folder(classifier_run, folder / "in", folder, report=True)
    return folder / "report.html", model.predict(folder / "in")


def test_users_text_stays_text_and_nothing_is_fetched(report):
    page = report[0].read_text(encoding="utf-8")
    assert TAG not in page and "&lt;img src=x" in page
    assert page.count('src="') == page.count('src="data:image/jpeg') == 71 and "href" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_filters_work_on_a_phones_screen(report):
    path, results = report
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
        page.goto(path.as_uri())
        shown = page.locator("article:visible")
        assert page.title() == "Leaf report" and page.evaluate("document.documentElement.scrollWidth") <= 360
        assert shown.count() == 60 and shown.first.get_attribute("data-status") == "uncertain"
        page.click("#more")
        assert shown.count() == 72
        page.select_option("#status", "ok")
        page.select_option("#finding", label="healthy")
        healthy = sum(result.status == "ok" and result.label == "healthy" for result in results)
        assert shown.count() == healthy > 0
        assert page.locator("#by-finding tr", has_text="healthy").locator("td").nth(1).inner_text() == str(healthy)
        assert page.locator("#by-folder tr", has_text="plot 1").locator("td").nth(1).inner_text() == "35"
