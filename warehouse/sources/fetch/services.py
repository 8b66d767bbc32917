"""What to ask Open-Meteo and NASA POWER. Each answer becomes hourly rows of `time` and VARIABLES, in UTC."""

import os
from collections.abc import Sequence
from datetime import date, timedelta
from math import ceil, inf
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from warehouse.config.sources import WeatherSource
from warehouse.errors import MetercastError
from warehouse.sources.fetch.client import Client
from warehouse.sources.formats.json_document import service_rows

VARIABLES = ("temperature", "humidity", "irradiance", "wind_speed")
OPEN_METEO_URL = "https://{host}.open-meteo.com"
KEY_VARIABLE = "OPEN_METEO_API_KEY"
FIRST_DAY = {"open-meteo": date(1980, 1, 1), "nasa-power": date(2001, 1, 1)}
FIRST_PAST_FORECAST = date(2024, 1, 1)
ARCHIVE_LAG = timedelta(days=7)
"""Open-Meteo's history runs up to this far behind. Its forecast service has the days since."""
PUBLICATION = timedelta(hours=9)
"""A weather model's run is out within 8 hours of its start. Irradiance is stamped an hour late."""

_OPEN_METEO = ("temperature_2m", "relative_humidity_2m", "shortwave_radiation", "wind_speed_10m")
_POWER = ("T2M", "RH2M", "ALLSKY_SFC_SW_DWN", "WS10M")
_LONGEST_FORECAST_DAYS = 16
_MOST_PREVIOUS_DAYS = 7
# Open-Meteo's free service allows 600 calls a minute and 5,000 an hour. Only it has such limits.
_FREE_CALLS_A_MINUTE = 500
FREE_CALLS_A_RUN = 4500


def client_for(service: str, url: str | None) -> Client:
    """Makes a client that keeps to the service's limits. NASA states none, and is asked gently."""
    if service == "nasa-power":
        return Client(service, 30, inf)
    if url or _key():
        return Client(service, inf, inf, _key())
    return Client(service, _FREE_CALLS_A_MINUTE, FREE_CALLS_A_RUN)


def credit(service: str | None) -> str:
    if service == "nasa-power":
        return "Weather data from the NASA Langley Research Center POWER project."
    terms = f" Its free service is for non-commercial use; for any other, set {KEY_VARIABLE}."
    return "Weather data by Open-Meteo.com, CC BY 4.0." + ("" if _key() else terms)


def history(client: Client, spec: WeatherSource, first: date, last: date) -> pl.DataFrame:
    """What was observed from the day `first` to the day `last`."""
    if spec.service == "open-meteo":
        answer = _ask_open_meteo(client, spec, "archive-api", _OPEN_METEO, first, last)
        return _open_meteo_frame(spec, answer)
    query = {"parameters": ",".join(_POWER), "community": "RE", "format": "JSON", "time-standard": "UTC"}
    days = {"start": f"{first:%Y%m%d}", "end": f"{last:%Y%m%d}"}
    url = f"{spec.url or 'https://power.larc.nasa.gov'}/api/temporal/hourly/point"
    return _frame(spec, client.get(url, _place(spec) | query | days), _POWER)


def forecast(client: Client, spec: WeatherSource, today: date, reach: timedelta) -> pl.DataFrame:
    """The days that the history does not have yet, and the current forecast for `reach` beyond today."""
    ahead = timedelta(days=min(reach.days + 1, _LONGEST_FORECAST_DAYS - 2))
    first = today - ARCHIVE_LAG - timedelta(days=1)
    return _open_meteo_frame(spec, _ask_open_meteo(client, spec, "api", _OPEN_METEO, first, today + ahead))


def leads(horizon: timedelta) -> dict[int, timedelta]:
    """For each `_previous_dayN` that the horizon needs, how long before its hour it was certainly out."""
    days = min(ceil((horizon + PUBLICATION) / timedelta(days=1)), _MOST_PREVIOUS_DAYS)
    return {day: timedelta(days=day) - PUBLICATION for day in range(1, days + 1)}


def past_forecasts(
    client: Client, spec: WeatherSource, horizon: timedelta, first: date, last: date
) -> pl.DataFrame:
    """What was forecast for the days `first` to `last`, from the Previous Runs API, with a column `issued`.

    The Historical Forecast API would leak: it is stitched together from each run's first hours.
    """
    suffixes = {f"_previous_day{day}": lead for day, lead in leads(horizon).items()}
    names = [name + suffix for suffix in suffixes for name in _OPEN_METEO]
    answer = _ask_open_meteo(client, spec, "previous-runs-api", names, first, last)
    return pl.concat(
        _open_meteo_frame(spec, answer, suffix).with_columns(issued=pl.col("time") - lead)
        for suffix, lead in suffixes.items()
    )


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _place(spec: WeatherSource) -> dict[str, Any]:
    return {"latitude": spec.latitude, "longitude": spec.longitude}


def _ask_open_meteo(
    client: Client, spec: WeatherSource, host: str, names: Sequence[str], first: date, last: date
) -> Any:
    # One day more, because the last hour's irradiance is stamped at the next midnight.
    days = {"start_date": str(first), "end_date": str(last + timedelta(days=1))}
    query = _place(spec) | days | {"hourly": ",".join(names), "timezone": "GMT", "wind_speed_unit": "ms"}
    url = spec.url or OPEN_METEO_URL.format(host=f"customer-{host}" if _key() else host)
    # The key never crosses a network unencrypted.
    if _key() and (url.startswith("https://") or urlsplit(url).hostname in ("127.0.0.1", "localhost")):
        query["apikey"] = _key()
    # Open-Meteo counts each two weeks of ten variables as one call.
    calls = max((last - first).days / 14, 1) * max(len(names) / 10, 1)
    return client.get(f"{url}/v1/{'archive' if host == 'archive-api' else 'forecast'}", query, calls=calls)


def _open_meteo_frame(spec: WeatherSource, answer: Any, suffix: str = "") -> pl.DataFrame:
    # Its radiation is the mean of the hour before the stamp.
    frame = _frame(spec, answer, [name + suffix for name in _OPEN_METEO])
    return frame.with_columns(pl.col("irradiance").shift(-1))


def _frame(spec: WeatherSource, answer: Any, names: Sequence[str]) -> pl.DataFrame:
    try:
        rows, _ = service_rows(answer) or ([], {})
        frame = pl.DataFrame(rows, infer_schema_length=None)
        values = [
            pl.col(name).cast(pl.Float64).alias(ours) for ours, name in zip(VARIABLES, names, strict=True)
        ]
        frame = frame.select(pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M%:z", time_zone="UTC"), *values)
    except (pl.exceptions.PolarsError, AttributeError, TypeError):
        raise MetercastError(
            f"{spec.service} answered without the hourly weather asked for: {str(answer)[:120]}"
        ) from None
    return frame.with_columns(pl.when(pl.col(VARIABLES) > -999).then(pl.col(VARIABLES))).sort("time")
