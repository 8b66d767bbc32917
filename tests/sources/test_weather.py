import json
from datetime import timedelta

import pytest

from tests.sources.site import HOUR, hourly, utc
from warehouse.errors import MetercastError

DAY = timedelta(days=1)
OBSERVED = (
    '[[weather]]\npath = "m.csv"\nstation = "roof"\ntime = "time"\ntimezone = "UTC"\n'
    'columns = {temperature = "t"}\n'
)
NOON = utc("2024-01-15 12:00")


def weather(site, columns="ts, until, issued_at, known_at, round(value, 6), is_stand_in"):
    return site.rows(f"select {columns} from raw.weather order by station, variable, ts, issued_at")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", [(None, NOON + HOUR, False)]),
        ('delay = "2h"', [(None, NOON + 3 * HOUR, False)]),
        ('lead = "6h"\ndelay = "1h"', [(NOON - 6 * HOUR, NOON - 5 * HOUR, False)]),
        ("stand_in_for_forecast = true", [(NOON - DAY, NOON - DAY, True), (None, NOON + HOUR, False)]),
    ],
)
def test_weather_is_known_when_its_source_says(site, settings, expected):
    site.configure(OBSERVED)
    site.load(hourly([4, 6], "2024-01-15 12:00", "time,t"))
    site.configure(OBSERVED + settings)
    site.load()
    assert [
        row[1:] for row in weather(site, "ts, issued_at, known_at, is_stand_in") if row[0] == NOON
    ] == expected


def test_each_forecast_of_each_station_is_kept_with_its_issue_time(site):
    rows = [
        f"{s},2024-01-{d}T06:00Z,2024-01-15T{h}:00Z,{d}"
        for s in ("a", "b")
        for d in (14, 15)
        for h in (12, 13)
    ]
    site.add("\n".join(["station,issue_time,valid_time,temperature", *rows]), kind="weather")
    assert weather(site, "station, hour(ts), issued_at, known_at, value") == [
        (station, hour, utc(f"2024-01-{day} 06:00"), utc(f"2024-01-{day} 06:00"), day)
        for station in "ab"
        for hour in (12, 13)
        for day in (14, 15)
    ]


def test_forecasts_that_each_have_their_own_issue_time_cover_the_step_between_them(site):
    site.add(
        hourly([f"2024-01-14 0{hour}:00,{hour}" for hour in range(4)], header="time,issued,temp"),
        kind="weather",
    )
    assert weather(site, "until - ts, ts - issued_at") == [(HOUR, DAY)] * 4


def test_days_that_turn_after_midnight_are_known_only_then(site):
    site.add(hourly([(hour + 22) // 24 for hour in range(122)], header="time,temp"), kind="weather")
    assert site.rows("select known_at from raw.weather where value = 1") == [(utc("2024-01-16 01:00"),)]


def test_a_days_value_on_hourly_rows_is_known_only_when_the_day_ends(site):
    rows = [f"{3 + hour // 24},{50 + hour % 7},{int(hour == 30)}" for hour in range(72)]
    site.configure(
        OBSERVED.replace('timezone = "UTC"\n', "").replace(
            '"t"}', '"t", humidity = "h", precipitation = "p"}'
        )
    )
    site.load(hourly(rows, header="time,t,h,p"))
    ends = [utc(f"2024-01-{day} 23:00") for day in (15, 16, 17)]
    assert site.rows(
        "select known_at, value from raw.weather where variable = 'temperature' order by ts"
    ) == [*zip(ends, [3, 4, 5], strict=True)]
    assert site.rows("select count(*) from raw.weather where until - ts = interval 1 hour") == [(144,)]


@pytest.mark.parametrize(
    ("header", "flags", "written"),
    [
        ("Temp (°F)", [], [32, 50]),
        ("temp_f", [], [32, 50]),
        ("temp", ["--unit", "F"], [32, 50]),
        ("temp", [], [273.15, 283.15]),
    ],
)
def test_temperatures_are_stored_in_celsius(site, header, flags, written):
    site.add(hourly(written, header=f"time,{header}"), *flags, kind="weather")
    assert weather(site, "round(value, 6)") == [(0,), (10,)]


def test_a_temperature_of_doubtful_unit_is_refused(site):
    assert "--unit C or --unit F" in site.add(hourly([41, 50], header="time,temp"), kind="weather", status=1)
    site.configure(OBSERVED)
    with pytest.raises(MetercastError, match="temperature cannot be 70 C"):
        site.load(hourly([70, 75], header="time,t"))


def test_a_nasa_power_file_is_read_in_solar_time_with_its_units(site):
    text = (
        "-BEGIN HEADER-\nNASA/POWER Daily Data\n"
        "Dates (month/day/year): 01/01/2024 through 01/02/2024 in LST\n"
        "Location: latitude 19.8 longitude -90.5\nT2M  Temperature at 2 Meters (C)\n"
        "ALLSKY_SFC_SW_DWN  Irradiance (kW-hr/m^2/day)\n-END HEADER-\n"
        "YEAR,MO,DY,T2M,ALLSKY_SFC_SW_DWN\n2024,1,1,25.5,4.8\n2024,1,2,-999,2.4\n"
    )
    site.add(text, kind="weather")
    first = utc("2024-01-01 06:00")
    assert weather(site, "variable, ts, known_at, round(value, 6)") == [
        ("irradiance", first, first + DAY, 200),
        ("irradiance", first + DAY, first + 2 * DAY, 100),
        ("temperature", first, first + DAY, 25.5),
    ]


STAMPS = [f"2024-03-31T0{hour}:00" for hour in range(1, 5)]
OPEN_METEO = {
    "json": json.dumps(
        {
            "utc_offset_seconds": 3600,
            "hourly_units": {"temperature_2m": "°F"},
            "hourly": {"time": STAMPS, "temperature_2m": [50] * 4},
        }
    ),
    "csv": "latitude,longitude,utc_offset_seconds,timezone\n50,10,3600,Europe/Berlin\n\n"
    "time,temperature_2m (°F)\n" + "".join(f"{stamp},50\n" for stamp in STAMPS),
}


@pytest.mark.parametrize("kind", OPEN_METEO)
def test_open_meteo_keeps_one_offset_through_a_clock_change(site, kind):
    site.add(OPEN_METEO[kind], kind="weather")
    assert weather(site, "hour(ts), round(value, 6)") == [(hour, 10) for hour in range(4)]


def test_a_unit_beside_each_number_is_read_and_converted(site):
    rows = ["2024-01-15 12:00;50 °F;39%;7,2 km/h", "2024-01-15 13:00;59 °F;41 %;18,0 km/h"]
    site.add("\n".join(["Time;Temperature;Humidity;Wind speed", *rows]), kind="weather")
    assert weather(site, "variable, round(value, 6)") == [
        *(("humidity", 39), ("humidity", 41)),
        *(("temperature", 10), ("temperature", 15)),
        *(("wind_speed", 2), ("wind_speed", 5)),
    ]


def stored(site, variable):
    return [
        v
        for (v,) in site.rows(
            f"select round(value, 6) from raw.weather where variable = '{variable}' order by ts"
        )
    ]


@pytest.mark.parametrize(
    ("header", "rows", "variable", "expected"),
    [
        ("Wind Azimuth,Wind Mean", ["250,3", "310,5"], "wind_speed", [3, 5]),
        ("RH,Humidity", ["0,80", "2,85"], "humidity", [80, 85]),
        ("Humidity,CloudCover", ["0.8,0.25", "0.9,1"], "humidity", [80, 90]),
        ("Humidity,CloudCover", ["0.8,0.25", "0.9,1"], "cloud_cover", [25, 100]),
        ("Cloud (okta)", ["2", "8"], "cloud_cover", [25, 100]),
        ("TMP", ['"+0056,1"', '"-0011,5"', '"+9999,9"'], "temperature", [5.6, -1.1]),
        ("Air temp", ["5.6s", "7 *", "8.1 (8)"], "temperature", [5.6, 7, 8.1]),
        ("temp,Solar radiation (kW/m2)", ["5,0.2", "6,0.5"], "irradiance", [200, 500]),
        ("temp,Wind speed (km/hr) mean", ["5,9", "6,18"], "wind_speed", [2.5, 5]),
        ("temp,windspeedKmph", ["5,9", "6,18"], "wind_speed", [2.5, 5]),
        ("Rain", ["1.5", "T", "2"], "precipitation", [1.5, 0, 2]),
        ("Air temp", ["5", "9999", "9999", "6"], "temperature", [5, 6]),
    ],
)
def test_a_variable_is_taken_where_its_values_agree_with_its_heading(site, header, rows, variable, expected):
    site.add(hourly(rows, header=f"time,{header}"), kind="weather")
    assert stored(site, variable) == expected


@pytest.mark.parametrize(
    ("header", "rows", "offer"),
    [
        ("time,temp,Wind", ["5,250", "6,310"], "--column"),
        ("time,temp,RH", ["5,0", "6,0", "7,12"], "--column"),
        ("RH = precipitation in 0.1 mm\n\ntime,temp,RH", ["5,40", "6,55"], "--column"),
        ("time,temp,Cloud", ["5,3", "6,8"], "--units cloud_cover=okta"),
        ("time,temp", ["69", "112"], "--units temperature=0.1C"),
        ("time,temp,Radiation (J/cm²)", ["5,30", "6,180"], "--units irradiance=J/cm2/h"),
        ("time,temp,Radiation", [f"5,{at % 12 / 4}" for at in range(24)], "--units irradiance=MJ/m2/h"),
        ("time,temp,Wind (Bft)", ["5,3", "6,4"], "Bft, which is no known unit"),
        ("time,temp,Wind (°)", ["5,10", "6,20"], "°, which is no known unit"),
        ("time,temp,Humidity (g/m3)", ["25,16", "26,19"], "g/m3, which is no known unit"),
        ("time,temp,Rain (mm)", [f"5,{300 + at}" for at in range(12)], "seems not to hold it"),
        ("time,TG,Humidity", ["5,70", "8,80"], "--column temperature=TG"),
    ],
)
def test_values_that_contradict_their_heading_are_asked_about(site, header, rows, offer):
    assert offer in site.add(hourly(rows, header=header), kind="weather", status=1)


def test_a_day_per_row_keeps_every_interval(site):
    header = "day," + ",".join(f"{hour:02}:00" for hour in range(24))
    text = hourly(
        [",".join(str(day + hour / 2) for hour in range(24)) for day in range(3)], header=header, step=DAY
    )
    assert "--column temperature=00:00" in site.add(text, kind="weather", status=1)
    site.add(text, "--column", "temperature=00:00", kind="weather")
    assert stored(site, "temperature") == [day + hour / 2 for day in range(3) for hour in range(24)]
    assert weather(site, "ts, until")[1] == (utc("2024-01-15 00:00"), utc("2024-01-15 01:00"))


def test_open_meteo_gives_irradiance_for_the_hour_before_its_stamp(site):
    header = "latitude,utc_offset_seconds\n50,0\n\ntime,temperature_2m (°C),shortwave_radiation (W/m²)"
    site.add(hourly(["4,100", "5,300", "6,200"], "2024-01-15 11:00", header), kind="weather")
    assert [row for row in weather(site, "ts, value") if row[1] in (5, 300)] == [
        (NOON - HOUR, 300),
        (NOON, 5),
    ]


def epw(source, *rows):
    """Each row is a year, a month, an hour of its first day, and a temperature."""
    head = [f"LOCATION,Town,-,ESP,{source},1,40,-3,1.0,600", "DESIGN CONDITIONS,0", *["COMMENTS,"] * 5]
    lines = [
        f"{year},{month},1,{hour},60,?,{air},9,70,101000,0,0,300,{50 * hour},{'0,' * 6}200,3.5,5{',0' * 12}"
        for year, month, hour, air in rows
    ]
    return "\n".join([*head, "DATA PERIODS,1,1", *lines])


@pytest.mark.parametrize(("source", "february"), [("SRC-TMYx", 2020), ("Custom", 2011)])
def test_a_typical_year_is_not_taken_for_observations(site, source, february):
    text = epw(
        source, *((year, month, h, 5) for year, month in ((2020, 1), (february, 2)) for h in (1, 2, 3))
    )
    assert "is a typical year" in site.add(text, kind="weather", name="town.epw", status=1)


def test_an_epw_file_is_read_in_standard_time_with_hour_1_ending_at_1(site):
    text = epw("Industry AMY", (2020, 7, 1, 18.5), (2020, 7, 2, 99.9), (2020, 7, 3, 17))
    site.add(text, kind="weather", name="town.epw")
    assert [stored(site, name) for name in ("temperature", "irradiance", "cloud_cover")] == [
        [18.5, 17],
        [50, 100, 150],
        [50] * 3,
    ]
    assert site.rows("select min(ts) from raw.weather") == [(utc("2020-06-30 23:00"),)]


def test_nasa_power_is_known_as_late_as_it_publishes(site):
    service = 'service = "nasa-power"\nlatitude = 1\nlongitude = 2'
    site.configure(OBSERVED.replace('"t"}', '"t", irradiance = "i"}') + service)
    site.load(hourly(["4,100", "5,200"], header="time,t,i"))
    assert set(weather(site, "variable, known_at - until")) == {
        ("temperature", 4 * DAY),
        ("irradiance", 8 * DAY),
    }
