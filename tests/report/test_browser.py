"""The report as a reader meets it: written by the command, and opened in Chromium."""

import json
import shutil

import pytest
from scipy.spatial.distance import cosine

from simmap.cli import main
from tests.plot.helpers import awkward_cohort

COHORT = awkward_cohort(24).drop(columns="sex")
COHORT = COHORT.drop(columns=COHORT.columns[1]).rename_axis("id")
SORTED = COHORT.sort_values("group", kind="stable")
TITLE = "</title><img src=x> {{ 1 + 1 }}"
PATIENCE = 60
READ_LABEL = """
const lines = document.querySelectorAll("#cosine-map .hovertext tspan.line");
return [...lines].map(line => line.textContent);
"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver (Debian: chromium, chromium-driver)")
    folder = tmp_path_factory.mktemp("report")
    table, report = folder / "table.csv", folder / "report.html"
    COHORT.to_csv(table)
    options = ["--classes", "group", "--id", "id", "--permutations", "19", "--title", TITLE]
    options += ["--size", "3"]
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["report", str(table), *options, "-o", str(report)])

    settings = webdriver.ChromeOptions()
    settings.binary_location = browser
    # Chromium's sandbox does not start under root, as in a container.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,1600"):
        settings.add_argument(f"--{flag}")
    settings.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(settings, webdriver.ChromeService(driver)) as chromium:
        chromium.implicitly_wait(PATIENCE)
        chromium.get(report.as_uri())
        yield chromium


def hover(page, row, column):
    """Point at a cell until the label names its two samples, and return the label's value."""
    from selenium.common import StaleElementReferenceException
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.wait import WebDriverWait

    ids = [SORTED.index[row], SORTED.index[column]]

    # A busy browser may still be laying out the map, or showing the last cell's label.
    def value_shown(page):
        cells = page.find_element("css selector", "#cosine-map .nsewdrag[data-subplot=xy]")
        page.execute_script("arguments[0].scrollIntoView({block: 'center'})", cells)
        x = cells.rect["width"] * ((column + 0.5) / len(COHORT) - 0.5)
        y = cells.rect["height"] * ((row + 0.5) / len(COHORT) - 0.5)
        pointer = ActionChains(page, duration=0).move_to_element_with_offset(cells, x, y)
        pointer.move_by_offset(1, 1).pause(0.1).perform()
        lines = [line.strip("\u200b") for line in page.execute_script(READ_LABEL)]
        return lines[:2] == ids and lines[2]

    wait = WebDriverWait(page, PATIENCE, 0.1, [StaleElementReferenceException])
    return float(wait.until(value_shown, f"no label named {ids}").split(": ")[1])


@pytest.mark.parametrize(("row", "column"), [(0, 23), (17, 2), (5, 6), (3, 4)])
def test_hovering_names_the_two_samples_and_their_value(page, row, column):
    X = SORTED.iloc[:, 1:]
    X = (X - X.mean()) / (X.max() - X.min())
    assert hover(page, row, column) == pytest.approx(cosine(X.iloc[row], X.iloc[column]), rel=1e-3)


def test_markup_in_names_stays_text(page):
    text = page.find_element("tag name", "body").get_attribute("textContent")
    assert page.title == page.find_element("tag name", "h1").text == TITLE
    assert all(name in text for name in [*COHORT.columns, *COHORT["group"]])
    row = next(row for row, name in enumerate(SORTED.index) if "<script>" in name)
    assert hover(page, row, row) == 0


def test_every_picture_loads_with_no_error_and_no_request(page):
    hover(page, 1, 2)
    loaded = page.execute_script("return [...document.images].map(i => i.naturalWidth > 0)")
    assert len(loaded) > 5
    assert all(loaded)
    assert [entry for entry in page.get_log("browser") if entry["level"] == "SEVERE"] == []
    events = [json.loads(entry["message"])["message"] for entry in page.get_log("performance")]
    urls = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
        and event["params"]["documentURL"] == page.current_url
    }
    assert {url for url in urls if not url.startswith(("data:", "blob:"))} == {page.current_url}


def test_no_button_sends_the_data_anywhere(page):
    buttons = page.find_elements("css selector", "#cosine-map .modebar-btn")
    names = {button.get_attribute("data-title") for button in buttons}
    assert names == {"Download plot as a PNG", "Zoom", "Pan", "Reset axes"}


def test_a_phone_gets_still_maps_and_no_sideways_scrolling(page):
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        assert page.execute_script("return document.documentElement.scrollWidth") <= 390
        assert page.find_element("css selector", ".still").is_displayed()
        assert not page.find_element("css selector", ".map").is_displayed()
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
