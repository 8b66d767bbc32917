"""Replays a site whose readings come as one file a day: three Cambridge buildings' electricity and gas.

Each morning yesterday's file arrives and `run` is called once. At the end, the live forecasts are set against
the readings, and against a backtest from the same origins.
"""

import json
import tempfile
from contextlib import nullcontext
from datetime import date, datetime, time, timedelta
from pathlib import Path

import click
import polars as pl
import tomlkit
from measuring import data_option, print_table
from replay import invoke

ZONE, RUN_AT = "Europe/London", time(7)
BUILDINGS = ("b0", "b16", "b2")
COMMODITIES = ("electricity", "gas")
PEAK_BAND = {"days": "mon-fri", "from": "16:00", "to": "19:00", "per_kwh": 0.35}
TARIFFS = [
    {"meters": "site", "currency": "GBP", "per_kwh": 0.2, "standing_per_day": 1.5, "bands": [PEAK_BAND]},
    {"meters": "site_gas", "currency": "GBP", "per_kwh": 0.06},
]

SCORES = """
with days as (
    select * from day_ahead union all by name select * rename (group_id as meter_id) from group_day_ahead
),
live as (
    select meter_id, origin, ts, forecasts.kwh, expected_kwh, p10, p90, readings.kwh as actual_kwh
    from forecasts inner join readings using (meter_id, ts) where status = 'current'
    union all
    select group_id, origin, ts, kwh, kwh, p10, p90, actual_kwh from group_forecast_history
),
tested as (
    select meter_id, origin, ts, kwh from backtests where model = 'ensemble'
    union all
    select group_id, origin, ts, sum(expected_kwh) from backtests inner join group_meters using (meter_id)
    where model = 'ensemble' group by all
),
profiles as (
    select meter_id, meter_id as member_id, origin, ts from day_ahead_profile
    union all
    select group_id, meter_id, origin, ts from group_day_ahead_profile join group_meters using (group_id)
),
bills as (
    select profiles.meter_id, origin, sum(readings.kwh * per_kwh + fixed_cost) as actual_cost
    from profiles
    inner join readings on member_id = readings.meter_id and profiles.ts = readings.ts
    inner join interval_prices as prices on member_id = prices.meter_id and profiles.ts = prices.ts
    group by all
),
daily as (
    select
        meter_id,
        count(distinct local_date) as days,
        count(actual_kwh) as measured_days,
        avg((actual_kwh between p10 and p90)::int) as total_coverage,
        avg((actual_peak_kw between peak_p10_kw and peak_p90_kw)::int) as peak_coverage,
        avg((actual_cost between cost_p10 and cost_p90)::int) filter (actual_kwh notnull) as cost_coverage
    from days left join bills using (meter_id, origin) group by all
),
steps as (
    select
        meter_id,
        avg((actual_kwh between p10 and p90)::int) as step_coverage,
        avg(abs(live.kwh - actual_kwh)) as live_mae,
        live_mae / avg(abs(tested.kwh - actual_kwh)) as over_backtest,
        sum(live.kwh) / sum(actual_kwh) as kwh_over_actual,
        sum(expected_kwh) / sum(actual_kwh) as expected_over_actual
    from live inner join tested using (meter_id, origin, ts) where actual_kwh is not null group by all
)
select * from daily left join steps using (meter_id) order by meter_id like '%gas', meter_id
"""


def read_loads(data: Path) -> pl.DataFrame:
    """Gives meter_id, ts, kwh, commodity and the local day."""
    electricity = [
        pl.read_csv(
            data / "cambridge" / "meters" / f"{name}.csv", new_columns=["ts", "kwh"], infer_schema=False
        ).select(
            meter_id=pl.lit(name),
            ts=pl.col("ts").str.to_datetime(time_zone="UTC"),
            kwh=pl.col("kwh").cast(pl.Float64).replace(0, None),
            commodity=pl.lit("electricity"),
        )
        for name in BUILDINGS
    ]
    gas = (
        pl.scan_parquet(data / "corpus" / "cambridge" / "load.parquet")
        .filter(pl.col("meter_id").cast(pl.String).is_in([f"{name}_gas" for name in BUILDINGS]))
        .select(pl.col("meter_id").cast(pl.String), "ts", "kwh", commodity=pl.lit("gas"))
    )
    loads = pl.concat([*electricity, gas.collect()], how="vertical_relaxed").drop_nulls()
    return loads.with_columns(day=pl.col("ts").dt.convert_time_zone(ZONE).dt.date())


def deliver(folder: Path, loads: pl.DataFrame, day: date) -> None:
    for (commodity,), own in loads.group_by("commodity"):
        (folder / commodity).mkdir(exist_ok=True)
        rows = own.select("meter_id", "ts", "kwh").sort("meter_id", "ts")
        rows.write_csv(folder / commodity / f"{day}.csv", datetime_format="%Y-%m-%dT%H:%MZ")


def write_settings(folder: Path, data: Path, train: dict) -> None:
    """The weather is as observed up to each origin. Nothing stands in for a weather forecast."""
    cambridge = tomlkit.loads((data / "cambridge" / "metercast.toml").read_text()).unwrap()
    source = {"meter": "meter_id", "time": "ts", "value": "kwh", "unit": "kWh", "arrives_at": "06:30"}
    settings = {
        "project": cambridge["project"] | {"horizon": "48h"},
        "meters": [{"path": f"{name}/*.csv", "commodity": name, **source} for name in COMMODITIES],
        "weather": [cambridge["weather"][0] | {"path": str(data.resolve() / "cambridge" / "weather.csv")}],
        "groups": {"site": list(BUILDINGS), "site_gas": [f"{name}_gas" for name in BUILDINGS]},
        "tariffs": TARIFFS,
        "train": train,
    }
    (folder / "metercast.toml").write_text(tomlkit.dumps(settings))


@click.command(help=__doc__)
@data_option
@click.argument("first", type=click.DateTime())
@click.option("--days", default=90, show_default=True, help="How many mornings to replay.")
@click.option("--history", default=365, show_default=True, help="Days of readings before the first morning.")
@click.option("--models", help="Estimators in place of the default ones, separated by commas.")
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Make the project in this new folder, and keep it."
)
def main(data: Path, first: datetime, days: int, history: int, models: str | None, keep: Path | None) -> None:
    mornings = [first.date() + timedelta(n) for n in range(days)]
    loads = read_loads(data).filter(pl.col("day") >= mornings[0] - timedelta(history))
    train = {"models": models.split(",")} if models else {}
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).mkdir(exist_ok=not keep)
        write_settings(folder, data, train)
        silent = wrongly = 0
        for morning in mornings:
            yesterday = morning - timedelta(1)
            arrived = loads.filter(
                pl.col("day").is_between(date.min if morning == mornings[0] else yesterday, yesterday)
            )
            deliver(folder, arrived, yesterday)
            as_of = datetime.combine(morning, RUN_AT).isoformat()
            summary = json.loads(invoke(folder, "run", "--json", "--workers", "1", "--as-of", as_of))
            called = {alert["meter_id"] for alert in summary["alerts"] if alert["kind"] == "silent"}
            silent += len(called)
            wrongly += len(called & set(arrived.filter(day=yesterday)["meter_id"]))
            click.echo(f"{morning}: {summary['forecast']} forecast, {len(called)} silent", err=True)

        # The last horizon's readings, and a day more, so that the backtest reaches the last morning's origin.
        stop = mornings[-1] + timedelta(4)
        deliver(folder, loads.filter(pl.col("day").is_between(mornings[-1], stop)), stop)
        write_settings(folder, data, train | {"test_from": mornings[0], "test_until": stop})
        invoke(folder, "build", "--no-check")
        invoke(folder, "train", "--workers", "1", "--backtest-only", "--backtest-every", "1")
        scores = pl.DataFrame(json.loads(invoke(folder, "query", SCORES, "--format", "json")))
    print_table(scores)
    click.echo(
        f"{days} mornings. {silent} silent alerts, {wrongly} of them for a meter whose readings had come."
    )


if __name__ == "__main__":
    main()
