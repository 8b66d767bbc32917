import re
import shutil
from datetime import timedelta
from zoneinfo import ZoneInfo

import plotly.graph_objects as go
import pytest

from tests.projects import START, ZONE, series, write_project, write_readings
from tests.results.estate import END, FORMULA, HOUR, SCRIPT
from tests.results.issuing import flat, issue
from tests.running import metercast, query
from warehouse.pages import Page, Section, label
from warehouse.report import contents

DASH = "\N{EN DASH}"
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
        *(
            "Day ahead",
            "This month",
            "Open alerts",
            "Out of hours",
            "Next 24 hours",
            "Recent alerts",
            "Meters",
        ),
        *("Backtest against actual", "Leaderboard", "Error breakdowns", "Drivers", "Data quality"),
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
    assert tab.locator("#section-9 .chosen tr", has_text="ensemble").locator("td").nth(1).text_content() == (
        f"{score['mae']:.2f}"
    )
    assert tab.locator(".figure .main-svg .trace").count() > 15
    assert tab.locator("#section-7 td:first-child").all_text_contents() == ["office", SCRIPT, FORMULA]
    assert tab.title() == "Energy forecast: it's [a] site"
    assert tab.locator("img, b").count() == 0
    assert re.search(r"electricity is usually within \d%", tab.locator("#section-1").text_content())
    assert "cost" not in tab.locator("body").inner_text().lower()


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
        assert "The charts show 1 meter." in body and f"<td>{FORMULA}</td>" in body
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


def cells(tab, section):
    return [
        row.locator("td").all_text_contents() for row in tab.locator(f"#section-{section} tbody tr").all()
    ]


def test_the_top_keeps_commodities_and_sub_meters_apart_and_fits_a_phone(tmp_path, visit):
    days = 380
    last_year = dict.fromkeys(series(365), 8.0)
    level = {ts: kwh + ts.hour % 2 for ts, kwh in (dict.fromkeys(series(days), 10.0) | last_year).items()}
    gas = '[[meters]]\npath = "gas.csv"\nmeter = "meter"\ntime = "time"\nvalue = "kwh"\nunit = "kWh"\n'
    more = f'{gas}commodity = "gas"\n[groups]\nhall = ["main", "lifts"]\n'
    more += f'{gas.replace("gas.csv", "pv.csv")}commodity = "generation"\n'
    more += '[[tariffs]]\nmeters = "*"\ncurrency = "EUR"\nper_kwh = 0.2\n'
    write_project(tmp_path, dict.fromkeys(("main", "lifts", "annex"), level), horizon="48h", more=more)
    write_readings(tmp_path, {"boiler": level}, "gas.csv")
    write_readings(tmp_path, {"pv": level}, "pv.csv")
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "meter_details.csv").write_text(
        "meter_id,parent,building\nlifts,main,\nmain,,Hall\nboiler,,Hall\npv,,Hall\n"
    )
    metercast(tmp_path, "build", "--no-check")
    # From 01:00 in Madrid, so step 34 is tomorrow at 10:00.
    origin, shape = START + timedelta(days=days), [1] * 33 + [3] + [1] * 14
    sizes = {"main": 100, "lifts": 30, "annex": 200, "boiler": 1000, "pv": 10}
    issue(tmp_path, *(flat(origin, [size * kwh for kwh in shape], meter=m) for m, size in sizes.items()))
    metercast(tmp_path, "report")
    tab = visit(tmp_path / "published" / "report.html")
    assert cells(tab, 1) == [
        ["Electricity", "7,800", "EUR 1,560", "900", "10:00"],
        ["Gas", "26,000", DASH, "3,000", "10:00"],
        ["Generation", "260", DASH, "30", "10:00"],
        ["Hall, gas", "26,000", DASH, "3,000", "10:00"],
        ["annex", "5,200", "EUR 1,040", "600", "10:00"],
        ["Hall, electricity", "2,600", "EUR 520", "300", "10:00"],
        ["Hall, generation", "260", DASH, "30", "10:00"],
        ["hall (group)", "2,600", "EUR 520", "300", "10:00"],
    ]
    # 1 to 15 March, at 252 kWh a day against 204. The first hour is still last year's level, and last year's
    # first hour came before the first reading.
    electricity, gas, *_ = cells(tab, 2)
    assert gas[:3] == ["Gas", f"{15 * 252 - 2:,}", DASH]
    assert gas[-2:] == [f"{15 * 204 - 9:,}", f"{3778 / 3051 - 1:+.1%}"]
    assert electricity[:3] == ["Electricity", f"{2 * 3778:,}", f"EUR {0.2 * 2 * 3778:,.0f}"]

    tab.set_viewport_size({"width": 360, "height": 700})
    for section in (1, 7):
        peak = tab.locator(f"#section-{section} th", has_text="(kW)")
        peak.evaluate("(cell) => window.scrollTo(0, cell.closest('section').offsetTop)")
        box = peak.bounding_box()
        assert box["x"] + box["width"] <= 360
    figure = tab.locator("#section-5 .figure")
    toolbar, legend = (figure.locator(part).first.bounding_box() for part in (".modebar", ".legend"))
    assert toolbar["y"] + toolbar["height"] <= legend["y"]


def table_rows(folder):
    page = (folder / "published" / "report.html").read_text("utf-8").partition("<script>")[0]
    return [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in re.findall(r"<tr>.*?</tr>", page)]


@pytest.mark.parametrize("measured_weekends", [0, 1])
def test_this_month_fills_omitted_weekends_as_closed_days_and_waits_for_no_meter(tmp_path, measured_weekends):
    def load(ts):
        local = ts.astimezone(ZoneInfo(ZONE))
        return 4.0 + 80 * (local.weekday() < 5 and 8 <= local.hour < 18) + ts.hour % 2 / 1000

    def is_sent(ts):
        return ts.astimezone(ZoneInfo(ZONE)).weekday() < 5 or (ts - START).days < 7 * measured_weekends

    truth = {ts: load(ts) for ts in series(55)}
    gas = {ts: kwh for ts, kwh in truth.items() if is_sent(ts)}
    lagging = dict(list(truth.items())[: -3 * 24])
    write_project(tmp_path, {"gas": gas, "lagging": lagging})
    metercast(tmp_path, "build", "--no-check")
    metercast(tmp_path, "report")
    # From 1 to 24 April there are 18 weekdays.
    [row] = (row for row in table_rows(tmp_path) if row[:1] == ["Electricity"])
    assert float(row[1].replace(",", "")) == pytest.approx(2 * (24 * 96 + 18 * 800), abs=2)


def test_a_meters_total_is_the_sum_of_expected_kwh(project):
    issue(project, flat(END + HOUR, 100, band=50)._replace(expected_kwh=[160.0] * 24))
    metercast(project, "report")
    [total] = query(
        project, "select sum(expected_kwh) as kwh from latest_forecasts where meter_id = 'office'"
    )
    assert total["kwh"] > 3000
    assert [row[:2] for row in table_rows(project)].count(["office", f"{total['kwh']:,.0f}"]) == 2


def test_run_keeps_a_report_current(project):
    metercast(project, "report")
    metercast(project, "run", "--workers", 1, "--as-of", (END + 3 * HOUR).isoformat())
    assert "The 24 hours from 05:00" in (project / "published" / "report.html").read_text("utf-8")
