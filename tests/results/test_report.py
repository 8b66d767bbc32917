import shutil

import plotly.graph_objects as go
import pytest

from tests.projects import series, write_project
from tests.results.estate import FORMULA, SCRIPT
from tests.running import metercast, query
from warehouse.pages import Page, Section, label
from warehouse.report import contents

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page logs an error or asks for anything else."""
    tab, requests, errors = browser.new_page(offline=True), [], []
    tab.set_default_timeout(120_000)
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def open_file(path):
        tab.goto(path.as_uri())
        return tab

    yield open_file
    tab.close()
    assert (len(requests), errors) == (1, [])


def drawn(tab, section, name):
    """The values of one of the lines in a section's chart."""
    figure = tab.locator("section", has=tab.get_by_role("heading", name=section)).locator(".figure")
    return figure.evaluate("(figure, name) => figure.data.find((trace) => trace.name === name).y", name)


def test_the_page_draws_the_chosen_meter_offline_and_ids_stay_text(trained, tmp_path, visit):
    metercast(trained, "report", "-o", tmp_path / "report.html")
    tab = visit(tmp_path / "report.html")
    assert tab.locator("h2").all_text_contents() == [
        *("Overview", "Next 24 hours", "Alerts", "Backtest against actual"),
        *("Leaderboard", "Error breakdowns", "Drivers", "Data quality"),
    ]
    assert drawn(tab, "Next 24 hours", "Peak limit") == [100, 100]
    choice = tab.locator("select").first
    assert choice.locator("option").all_text_contents() == ["office", SCRIPT, FORMULA, "<b>all</b> (group)"]

    choice.select_option(SCRIPT)
    own = "meter_id like '</%'"
    forecast = [
        row["kwh"] for row in query(trained, f"select kwh from latest_forecasts where {own} order by ts")
    ]
    assert drawn(tab, "Next 24 hours", "Forecast") == pytest.approx(forecast, abs=0.001)
    [score] = query(trained, f"select mae from metrics where {own} and model = 'ensemble'")
    assert tab.locator("#section-5 .chosen tr", has_text="ensemble").locator("td").nth(1).text_content() == (
        f"{score['mae']:.2f}"
    )
    assert tab.locator(".figure .main-svg .trace").count() > 15
    assert tab.locator("#section-1 td:first-child").all_text_contents() == ["office", SCRIPT, FORMULA]
    assert tab.title() == "Energy forecast: it's [a] site"
    assert tab.locator("img, b").count() == 0


def test_a_label_is_drawn_as_it_was_written(tmp_path, visit):
    names = [SCRIPT, "<b>bold</b> &amp; <a href='x'>link</a>", "%{y}"]
    figure = go.Figure(go.Bar(y=list(map(label, names)), x=[1, 2, 3], orientation="h"))
    Page("Labels", "", [Section("Bars", [figure])]).write(tmp_path / "page.html")
    assert visit(tmp_path / "page.html").locator(".ytick text").all_text_contents() == names


def test_a_large_fleet_is_listed_whole_and_charted_in_part(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "CHARTED_METERS", 1)
    for options, charted in (([], "office"), (["--meter", FORMULA], FORMULA)):
        metercast(trained, "report", "-o", tmp_path / "report.html", *options)
        body = (tmp_path / "report.html").read_text("utf-8").partition("<script>")[0]
        assert "The charts below show 1 meter." in body and f"<td>{FORMULA}</td>" in body
        assert [meter for meter in ("office", FORMULA) if f">{meter}</option>" in body] == [charted]
    assert "Did you mean office?" in metercast(trained, "report", "--meter", "ofice", status=2).stderr


def test_before_training_the_report_says_what_to_do_and_that_it_is_simulated(tmp_path):
    settings = write_project(tmp_path, {"office": series(3)}) / "metercast.toml"
    settings.write_text(settings.read_text().replace("[project]", "[project]\nsimulated = true"))
    assert "metercast build" in metercast(tmp_path, "report", status=1).stderr
    metercast(tmp_path, "build", "--no-check")
    metercast(tmp_path, "report")
    page = (tmp_path / "published" / "report.html").read_text("utf-8")
    assert "<h1>Energy forecast (simulated data)</h1>" in page and "No forecast yet" in page
